package recovery

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"atajo/core/internal/fleet"
	"atajo/core/internal/service"
	"atajo/core/internal/state"
	"atajo/internal/admin"
	"atajo/internal/link"
	"atajo/internal/password"
	"atajo/internal/shortcode"
	"atajo/internal/sys/ctxsync"
	"atajo/internal/wire"
)

const (
	// callRound is how long it takes every running edge to call, also one whose token has only just been confirmed.
	callRound = time.Second
	// weighWait is how long edges get to compare themselves with a new epoch.
	weighWait = time.Minute
	pageWait  = 15 * time.Second
)

// Reclaim takes back what a held edge has and this epoch lacks: from the edge with a name, or
// else from the one that has come furthest.
func (s *Service) Reclaim(ctx context.Context, principal service.Principal, asked admin.Reclaim) (admin.Reclaimed, error) {
	if err := principal.Require(service.Operate); err != nil {
		return admin.Reclaimed{}, err
	}
	done := admin.Reclaimed{Refusals: []admin.Unreclaimed{}}
	epoch, err := parseEpoch(asked.Epoch)
	if err = cmp.Or(err, s.db.RequireLevel(ctx, 2)); err != nil {
		return done, err
	}
	if epoch != s.db.Head().Origin.Epoch {
		return done, service.Invalid("epoch", "%w", state.ErrOtherEpoch)
	}
	held, err := s.heldEdges(ctx, asked.Edge)
	if err != nil || len(held) == 0 {
		return done, err
	}
	edge := slices.MaxFunc(held, func(a, b fleet.Edge) int { return reachOf(a).Compare(reachOf(b)) })
	done.Edge = edge.Token
	for from, refused := uint64(0), (state.RefusedLinks{}); ; {
		attempt, cancel := context.WithTimeout(ctx, pageWait)
		page, err := s.fleet.Recall.Ask(attempt, edge.Token, edge.At, from)
		if cancel(); err != nil || page.Next != 0 && page.Next <= from || len(page.Records) > wire.PageLinks {
			return done, service.Invalid("edge", "%s does not hand over its links; it must run this release, and have this node in its --core", edge.Token)
		}
		if err := s.reclaimPage(ctx, principal, state.Reclaim{Epoch: epoch, From: reachOf(edge)}, page, refused, &done); err != nil {
			return done, err
		}
		if from = page.Next; from == 0 {
			break
		}
	}
	if unread := min(edge.Held.Unread, math.MaxInt32); unread > 0 {
		done.Refused += int(unread)
		refusal := admin.Unreclaimed{Domain: "*", Code: "*", Reason: "the edge cannot read some of its cold links, which may have changed after the backup"}
		done.Refusals = append(done.Refusals[:min(len(done.Refusals), wire.MaxLosses-1)], refusal)
	}
	if done.Refused == 0 {
		_, err = s.db.ProposeAs(ctx, principal, s.db.Audited(ctx, state.Command{Reclaim: &state.Reclaim{Epoch: epoch, From: reachOf(edge), Whole: true}}, "cluster.reclaim", edge.Token))
	}
	return done, err
}

func reachOf(e fleet.Edge) state.Reach {
	return state.Reach{Epoch: e.At.Origin.Epoch, Change: e.At.Position.Change}
}

// heldEdges waits until every edge of an earlier epoch has either followed or found that it is held.
func (s *Service) heldEdges(ctx context.Context, name string) ([]fleet.Edge, error) {
	ctx, cancel := context.WithTimeout(ctx, weighWait)
	defer cancel()
	undecided := "an edge"
	for pause := callRound; ctxsync.Sleep(ctx, pause); pause = callRound / 10 {
		ours := s.db.Head().Origin
		earlier := slices.DeleteFunc(s.fleet.Edges(), func(e fleet.Edge) bool {
			return !e.Live() || e.At.Origin.Cluster != ours.Cluster || e.At.Origin.Epoch >= ours.Epoch || name != "" && e.Token != name
		})
		if i := slices.IndexFunc(earlier, func(e fleet.Edge) bool { return e.Held == nil }); i >= 0 {
			undecided = earlier[i].Token
		} else if len(earlier) == 0 && name != "" {
			return nil, service.Invalid("edge", "%q is not held", name)
		} else if s.fleet.Complete() {
			return earlier, nil
		}
	}
	return nil, service.Invalid("edge", "%s is still comparing its links with the core's; try again, or name another", undecided)
}

func (s *Service) reclaimPage(ctx context.Context, principal service.Principal, command state.Reclaim, page wire.Page, refused state.RefusedLinks, done *admin.Reclaimed) error {
	key := s.db.Head().CodeKey
	refuse := func(l *state.Link, reason error) {
		refused[l.ID] = true
		if done.Refused++; len(done.Refusals) < wire.MaxLosses {
			refusal := admin.Unreclaimed{Code: l.Slug(key), Reason: reason.Error()}
			if i := slices.IndexFunc(page.Domains, func(d link.Domain) bool { return d.ID == l.Domain }); i >= 0 {
				refusal.Domain = page.Domains[i].Name
			}
			done.Refusals = append(done.Refusals, refusal)
		}
	}
	// The links of a domain that is left out are refused.
	command.Domains = slices.DeleteFunc(slices.Clone(page.Domains), func(d link.Domain) bool { return d.ID == link.DefaultDomain || s.checkHandedDomain(d) != nil })
	for _, record := range page.Records {
		if l, err := s.handedLink(record); err != nil {
			refuse(&l, err)
		} else {
			command.Links = append(command.Links, l)
		}
	}
	command.Refused = refused.TargetsOf(command.Links)
	result, err := s.db.ProposeAs(ctx, principal, state.Command{Reclaim: &command})
	for i, outcome := range result.Outcomes {
		if outcome.Refused != nil {
			refuse(&command.Links[i], outcome.Refused)
		} else if outcome.Updated {
			done.Links++
		}
	}
	return err
}

// handedLink reads an edge's record. An edge is trusted less than an admin, so it is checked as a request is.
func (s *Service) handedLink(record wire.Record) (state.Link, error) {
	r, err := link.ParseRecord(record.Value)
	if err != nil || r.Unenforceable || record.ID >= shortcode.Count {
		return state.Link{ID: record.ID, NoCode: true, Alias: fmt.Sprint("#", record.ID)}, link.ErrBadRecord
	}
	options, err := r.Options()
	l := state.Link{
		Options: options, ID: record.ID, Domain: r.Domain, Alias: string(r.Alias), NoCode: r.NoCode, ExactCase: r.ExactCase, Deleted: r.Deleted,
		Generation: r.Generation, Password: string(r.Password), Review: r.Review, Advisory: r.Advisory,
	}
	if r.UsedUp {
		l.Visits = int(r.MaxVisits)
	}
	if r.Pointer {
		l.Target = &r.Target
	}
	if l.Alias != "" || l.NoCode && !l.Deleted || r.Pointer {
		_, aliasErr := link.CleanAlias(l.Alias, nil)
		err = errors.Join(err, aliasErr)
	}
	if l.Password != "" && !password.Valid(l.Password) {
		err = errors.Join(err, errors.New("its password's hash is malformed"))
	}
	for _, url := range l.Destinations() {
		err = errors.Join(err, s.checkHandedURL(url))
	}
	l.BlockedByFile = err == nil && s.checker.BlockedByFile(&l)
	return l, err
}

// checkHandedURL passes only what Clean has made, which it leaves as it is.
func (s *Service) checkHandedURL(url string) error {
	clean, err := s.destinations.Clean(url)
	if err == nil && clean != url {
		return fmt.Errorf("%.100q is not a destination as they are stored", url)
	}
	return err
}

func (s *Service) checkHandedDomain(d link.Domain) (err error) {
	for _, name := range append([]string{d.Name}, d.Former...) {
		if clean, _ := link.CleanHost(name); clean != name || name == "" {
			return link.ErrBadDomain
		}
	}
	for _, url := range []string{d.RootURL, d.FallThrough("slug")} {
		if url != "" {
			err = errors.Join(err, s.checkHandedURL(url))
		}
	}
	return err
}
