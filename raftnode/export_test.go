package raftnode

import "io"

func (c *Config) SnapshotEntries() *uint64 { return &c.snapshotEntries }

// SendSnapshot reads the latest one as the leader does for a follower.
func (n *Node) SendSnapshot() error {
	latest, _ := n.snapshots.List()
	_, archive, err := n.snapshots.Open(latest[0].ID)
	if err != nil {
		return err
	}
	defer archive.Close()
	_, err = io.Copy(io.Discard, archive)
	return err
}
