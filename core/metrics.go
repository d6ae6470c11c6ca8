package core

import (
	"slices"
	"time"

	"atajo/core/internal/purge"
	"atajo/internal/sys/certs"
	"atajo/internal/sys/metrics"
)

func (c *Core) addMetrics(m metrics.Set, purger *purge.Purger) {
	c.services.Access.AddMetrics(m)
	c.services.SignIn.AddMetrics(m)
	c.services.Importer.AddMetrics(m)
	c.services.Recovery.AddMetrics(m)
	c.services.Links.AddMetrics(m)
	c.services.Webhooks.AddMetrics(m)
	c.services.Cluster.AddMetrics(m)
	c.backup.AddMetrics(m)
	m.Gauge("reported_links", "Links with abuse reports that wait for a decision.", metrics.Value(func() int { return c.store.Head().Reported }))
	m.Gauge("links", "Links that are not deleted.", metrics.Value(func() uint64 { return c.store.Head().Position.Links }))
	m.Gauge("change", "Number of the latest change that this node has.", metrics.Value(func() uint64 { return c.store.Head().Position.Change }))
	m.Gauge("raft_leader", "1 on the leader.", func(emit metrics.Emit) { emit(metrics.Truth(c.node.Leader() == c.cfg.ID)) })
	m.Gauge("raft_quorum", "1 if a leader has confirmed its majority to this node in the last second.", func(emit metrics.Emit) {
		emit(metrics.Truth(c.peers.InQuorum()))
	})
	m.Gauge("raft_members", `Core nodes that are a "voter", "joining" or "unreachable".`, func(emit metrics.Emit) {
		var voters, joining, unreachable float64
		for _, member := range c.peers.Members() {
			voters += metrics.Truth(member.Reachable && member.Voter)
			joining += metrics.Truth(member.Reachable && !member.Voter)
			unreachable += metrics.Truth(!member.Reachable)
		}
		emit(voters, "voter")
		emit(joining, "joining")
		emit(unreachable, "unreachable")
	}, "state")
	m.Gauge("diverged_nodes", "Core nodes whose digest of the state differs from another's, and no majority shares it.",
		metrics.Value(func() uint64 { return uint64(len(c.services.Cluster.Diverged(c.peers.Members()))) }))
	m.Gauge("erased_links_in_files", "Erased links that this node has yet to remove from its files.", metrics.Value(purger.Waiting))
	m.Gauge("damaged", "1 on a node that has found damage in a file of its stores.", func(emit metrics.Emit) {
		emit(metrics.Truth(c.damage() != nil))
	})
	m.Gauge("link_store_failing", "1 on a leader that cannot bring the link store up to date.", func(emit metrics.Emit) {
		emit(metrics.Truth(c.uploader.Failure() != nil))
	})
	m.Gauge("certificate_expiry_timestamp_seconds", "When the first certificate of the admin API or the dashboard ends.", func(emit metrics.Emit) {
		ends := []time.Time{certs.FirstExpiry(c.apiCerts.Get())}
		if c.dashboard != nil {
			ends = append(ends, c.dashboard.expiry())
		}
		if ends = slices.DeleteFunc(ends, time.Time.IsZero); len(ends) > 0 {
			emit(float64(slices.MinFunc(ends, time.Time.Compare).Unix()))
		}
	})
}
