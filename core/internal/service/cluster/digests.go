package cluster

import (
	"context"
	"fmt"
	"slices"
	"time"

	"atajo/core/internal/state"
	"atajo/internal/sys/fault"
	"atajo/internal/wire"
	"atajo/raftnode"
)

const (
	digestInterval = 10 * time.Minute
	// digestRetry is for a node that has started since the last digest, or was too busy for it.
	digestRetry = 10 * time.Second
)

// Digests returns this node's latest digests of its state, the latest first.
func (s *Service) Digests() (digests []wire.Digest) {
	for _, d := range s.db.Store.Digests() {
		digests = append(digests, wire.Digest{Epoch: d.Epoch, Number: d.Number, Sum: d.Sum})
	}
	return digests
}

func (s *Service) digestsOf(name string) []wire.Digest {
	if name == s.cfg.Name {
		return s.Digests()
	}
	return s.cfg.Fleet.Core(name).Digests
}

// digestAsker returns the job that has every node sum up its state now and then.
func (s *Service) digestAsker() func(context.Context) error {
	var asked time.Time
	return func(ctx context.Context) error {
		if s.cfg.Alone || s.db.Store.Level() < 2 || !s.db.Store.ReadyForDigest() {
			return nil
		}
		members, pause := s.db.Node.Members(ctx), fault.Shrink(digestInterval, 2*time.Second)
		// A damaged node can finish none, and would keep the others busy.
		if s.db.Store.Damage() == nil && slices.ContainsFunc(members, func(m raftnode.Member) bool {
			_, found := compareDigests(s.Digests(), s.digestsOf(m.Name))
			return m.Reachable && !found
		}) {
			pause = min(pause, digestRetry)
		}
		if len(members) < 2 || time.Since(asked) < pause {
			return nil
		}
		asked = time.Now()
		_, err := s.db.Propose(ctx, state.Command{Digest: true})
		return err
	}
}

// Diverged returns the members whose state differs from another's, unless more members share it.
func (s *Service) Diverged(members []raftnode.Member) []string {
	digests := map[string][]wire.Digest{}
	for _, m := range members {
		digests[m.Name] = s.digestsOf(m.Name)
	}
	return outvoted(digests)
}

func outvoted(digests map[string][]wire.Digest) (names []string) {
	for name, own := range digests {
		var with, against int
		for _, other := range digests {
			if equal, found := compareDigests(own, other); equal {
				with++
			} else if found {
				against++
			}
		}
		if against > 0 && against >= with {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// compareDigests compares the latest digest that two nodes have both made.
func compareDigests(ours, theirs []wire.Digest) (equal, found bool) {
	for _, a := range ours {
		for _, b := range theirs {
			if a.Epoch == b.Epoch && a.Number == b.Number {
				return a == b, true
			}
		}
	}
	return false, false
}

func latestDigest(digests []wire.Digest) string {
	if len(digests) == 0 {
		return ""
	}
	return fmt.Sprintf("%d:%016x", digests[0].Number, digests[0].Sum)
}
