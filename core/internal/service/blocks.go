package service

import (
	"context"
	"encoding/base64"
	"time"

	"atajo/core/internal/blocklist"
	"atajo/core/internal/index"
	"atajo/core/internal/state"
	"atajo/internal/admin"
)

const (
	// recheckBatch is the most links that one command stops, which keeps it from
	// holding up other writes.
	recheckBatch = 1000
	// listSetting holds the digest of the file that every link was last compared with.
	listSetting = "blocklist"
	// listLifetime is for links that a node made while its file was behind the leader's.
	listLifetime = 24 * time.Hour
)

// Block blocks a host and its subdomains, or unblocks them, and returns once the
// links that lead there have followed.
func (s *Service) Block(ctx context.Context, caller Caller, asked admin.NewBlock, blocked bool) (admin.BlockEffect, error) {
	host, err := blocklist.CleanHost(asked.Host)
	if err != nil {
		return admin.BlockEffect{}, &FieldError{"host", err}
	}
	result, err := s.proposeAs(ctx, caller, state.Command{Block: &state.Block{Host: host, Note: cleanLine(asked.Note), Remove: !blocked}})
	if err != nil {
		return admin.BlockEffect{}, err
	}
	changed, err := s.doTask(ctx, *result.Task)
	return admin.BlockEffect{Host: host, Links: changed}, err
}

// doTask brings the links to a host into step with the blocks, and counts them.
func (s *Service) doTask(ctx context.Context, task state.Task) (changed int, err error) {
	for from := new(index.Cursor); from != nil; {
		var recheck state.Recheck
		err := s.Read(ctx, func(r *state.Reader) (err error) {
			from, recheck.Links, err = r.OutOfStep(ctx, task.Host, *from, recheckBatch)
			return err
		})
		if err != nil {
			return changed, err
		}
		if from == nil {
			recheck.Done = &task
		}
		result, err := s.propose(ctx, state.Command{Recheck: &recheck})
		if changed += result.Links; err != nil {
			return changed, err
		}
	}
	return changed, nil
}

// finishTasks does the tasks whose requests were cut short.
func (s *Service) finishTasks(ctx context.Context) error {
	var tasks []state.Task
	err := s.Store.Read(func(r *state.Reader) (err error) {
		tasks, err = r.Tasks(recheckBatch)
		return err
	})
	for i := 0; i < len(tasks) && err == nil; i++ {
		_, err = s.doTask(ctx, tasks[i])
	}
	return err
}

// Blocks returns a page of the hosts that were blocked through the API.
func (s *Service) Blocks(ctx context.Context, paging admin.Paging) (admin.BlockPage, error) {
	page := admin.BlockPage{Items: []admin.Block{}, FileHosts: s.Blocklist.Get().Len()}
	from, err := base64.RawURLEncoding.DecodeString(paging.Cursor)
	if err != nil {
		return page, errBadCursor()
	}
	err = s.Read(ctx, func(r *state.Reader) error {
		blocks, err := r.BlocksFrom(string(from), paging.Limit+1)
		for i, b := range blocks {
			if i == paging.Limit {
				page.NextCursor = new(base64.RawURLEncoding.EncodeToString([]byte(b.Host)))
				break
			}
			page.Items = append(page.Items, admin.Block{Host: b.Host, Note: b.Note, CreatedAt: timeOf(b.Time)})
		}
		return err
	})
	return page, err
}

// followList compares every link with the operator's file, if it has changed. A
// node without a file leaves the links as they are.
func (s *Service) followList(ctx context.Context) error {
	list := s.Blocklist.Get()
	if list == nil {
		return nil
	}
	var done state.Setting
	err := s.Store.Read(func(r *state.Reader) (err error) {
		done, _, err = r.Setting(listSetting)
		return err
	})
	if err != nil || string(done.Value) == list.Digest() && time.Since(timeOf(done.Time)) < listLifetime {
		return err
	}
	// A walk that is cut short leaves the links in step with no file.
	if err := s.Put(ctx, state.Put{Name: listSetting, Remove: true}); err != nil {
		return err
	}
	for from, more := uint64(0), true; more; more = from != 0 {
		if from, err = s.relist(ctx, list, from, recheckBatch); err != nil {
			return err
		}
	}
	return s.Put(ctx, state.Put{Name: listSetting, Value: []byte(list.Digest())})
}

// relist brings some links, from an ID on, into step with a file. It returns the
// next ID, or 0 after the last.
func (s *Service) relist(ctx context.Context, list *blocklist.List, from uint64, limit int) (next uint64, err error) {
	// Apply skips a link that was edited meanwhile, so look again until all agree.
	for ctx.Err() == nil {
		var recheck state.Recheck
		err := s.Store.Read(func(r *state.Reader) (err error) {
			next, err = r.Links(from, limit, func(l *state.Link) {
				if listed := checkListed(list, l) != nil; listed != l.Listed {
					recheck.Listings = append(recheck.Listings, state.Listing{ID: l.ID, Change: l.Change, Listed: listed})
				}
			})
			return err
		})
		if err != nil || recheck.Listings == nil {
			return next, err
		}
		if _, err := s.propose(ctx, state.Command{Recheck: &recheck}); err != nil {
			return 0, err
		}
		if err := s.Node.CatchUp(ctx); err != nil {
			return 0, err
		}
	}
	return 0, ctx.Err()
}
