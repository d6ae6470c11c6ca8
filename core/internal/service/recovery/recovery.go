// Package recovery has the operations that take a backup, and those that follow a restore.
package recovery

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"
	"sync/atomic"

	"atajo/core/internal/backup"
	"atajo/core/internal/fleet"
	"atajo/core/internal/service"
	"atajo/core/internal/service/abuse"
	"atajo/core/internal/service/present"
	"atajo/core/internal/state"
	"atajo/core/internal/stats"
	"atajo/internal/admin"
	"atajo/internal/destination"
	"atajo/internal/sys/metrics"
	"atajo/internal/trust"
)

// Service runs the operations of backup and recovery.
type Service struct {
	db           *service.DB
	stats        *stats.Store
	fleet        *fleet.Fleet
	destinations destination.Rules
	checker      *abuse.Checker
	backups      atomic.Uint64
}

// New returns the service.
func New(db *service.DB, stats *stats.Store, fleet *fleet.Fleet, destinations destination.Rules, checker *abuse.Checker) *Service {
	return &Service{db: db, stats: stats, fleet: fleet, destinations: destinations, checker: checker}
}

// Backup takes one with every write so far. The caller must discard it.
func (s *Service) Backup(ctx context.Context, principal service.Principal) (backup.Taken, error) {
	if err := principal.Require(service.BackUp); err != nil {
		return backup.Taken{}, err
	}
	if err := s.db.Node.CatchUp(ctx); err != nil {
		return backup.Taken{}, err
	}
	s.backups.Add(1)
	s.db.AuditDone(ctx, principal, "cluster.backup", "")
	return backup.Take(s.db.Store, s.stats, s.db.Dir)
}

// AddMetrics adds the service's own.
func (s *Service) AddMetrics(m metrics.Set) {
	m.Counter("backups_total", "Backups that this node has begun.", metrics.Value(s.backups.Load))
}

// Suspended returns the keys, accounts and tokens that wait to be confirmed after a restore or recovery.
// Tokens are not stored, so it has those that have lately tried this node.
func (s *Service) Suspended(ctx context.Context, principal service.Principal) (admin.Suspended, error) {
	if err := principal.Require(service.Operate); err != nil {
		return admin.Suspended{}, err
	}
	err := s.db.Node.CatchUp(ctx)
	head, keys := s.db.Head(), []admin.Key{}
	for _, id := range slices.Sorted(maps.Keys(head.Keys)) {
		if key := head.Keys[id]; key.Suspended {
			shown := present.Key(head, &key)
			shown.Name = head.KeyLabel(key)
			keys = append(keys, shown)
		}
	}
	users := []admin.User{}
	err = cmp.Or(err, s.db.Store.Read(func(r *state.Reader) error {
		return r.Users(0, func(u *state.User) (more bool, err error) {
			if head.Suspended(u) {
				var shown admin.User
				shown, err = present.User(r, head, u)
				users = append(users, shown)
			}
			return true, err
		})
	}))
	return admin.Suspended{
		Epoch: strconv.FormatUint(head.Origin.Epoch, 10), RestoredAt: present.TimeIfSet(head.RestoredAt), SavedAt: present.TimeIfSet(head.SavedAt), BlockedHosts: head.Blocks,
		Keys: keys, Users: users, Tokens: suspendedTokens(head, s.fleet),
	}, err
}

func suspendedTokens(head state.Head, edges *fleet.Fleet) []admin.Token {
	return slices.DeleteFunc(edges.Refused(), func(t admin.Token) bool { return head.Confirmed[t.Name] || head.Revoked[t.Name] })
}

// CountSuspended returns how many keys, accounts and tokens Suspended would list.
func CountSuspended(head state.Head, edges *fleet.Fleet) int {
	count := len(suspendedTokens(head, edges)) + head.SuspendedUsers
	for _, key := range head.Keys {
		if key.Suspended {
			count++
		}
	}
	return count
}

// Confirm lets keys, accounts and tokens from before a restore work again.
func (s *Service) Confirm(ctx context.Context, principal service.Principal, asked admin.Confirmation) error {
	if err := principal.Require(service.Operate); err != nil {
		return err
	}
	epoch, err := parseEpoch(asked.Epoch)
	if err != nil {
		return err
	}
	if len(asked.Keys)+len(asked.Tokens)+len(asked.Users) > admin.MaxConfirmed {
		return service.Invalid("keys", "with tokens and users are more than the limit of %d at once", admin.MaxConfirmed)
	}
	for _, name := range asked.Keys {
		if name == "" || service.CleanLine(name) != name {
			return service.Invalid("keys", "%.80q %w", name, state.ErrNoKey)
		}
	}
	for _, name := range asked.Tokens {
		if err := trust.CheckName(name); err != nil {
			return service.Invalid("tokens", "%w", err)
		}
	}
	confirm := state.Confirm{Epoch: epoch, Keys: asked.Keys, Tokens: asked.Tokens}
	err = s.db.Read(ctx, func(r *state.Reader) error {
		for _, who := range asked.Users {
			u, err := service.FindUser(r, who)
			if err != nil {
				return service.Invalid("users", "%.80q %w", who, errors.Unwrap(err))
			}
			confirm.Users = append(confirm.Users, u.ID)
		}
		return nil
	})
	if err == nil {
		_, err = s.db.ProposeAs(ctx, principal, state.Command{Confirm: &confirm})
	}
	return err
}

// Accept lets edges that are ahead of a restore drop what it lacks. The principal
// names the epoch, so that it is the one whose losses the principal has seen.
func (s *Service) Accept(ctx context.Context, principal service.Principal, asked admin.Acceptance) error {
	if err := principal.Require(service.Operate); err != nil {
		return err
	}
	epoch, err := parseEpoch(asked.Epoch)
	if err != nil {
		return err
	}
	if _, err = s.db.ProposeAs(ctx, principal, s.db.Audited(ctx, state.Command{Accept: epoch}, "cluster.accept", "")); errors.Is(err, state.ErrOtherEpoch) {
		err = service.Invalid("epoch", "%w", err)
	}
	return err
}

func parseEpoch(text string) (uint64, error) {
	epoch, err := strconv.ParseUint(text, 10, 64)
	if err != nil || epoch == 0 {
		return 0, service.Invalid("epoch", "%w", state.ErrOtherEpoch)
	}
	return epoch, nil
}
