package compat

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"atajo/core/internal/state"
	"atajo/internal/admin"
)

const (
	maxTags     = 10_000
	jobPatience = 20 * time.Second
)

var errTagTaken = error(&failure{http.StatusConflict, "newName", "newName: links have this tag already"})

// unfinished is the reply to a change that goes on after it.
type unfinished struct{}

type shlinkTag struct {
	Tag            string       `json:"tag"`
	ShortURLsCount uint64       `json:"shortUrlsCount"`
	VisitsSummary  shlinkVisits `json:"visitsSummary"`
}

// tags returns all that match a search, by name.
func (a *Adapters) tags(c shlinkCall) ([]shlinkTag, error) {
	page, err := a.Links.Tags(c.Context(), c.principal, admin.TagQuery{Text: c.query.get("searchTerm"), Paging: admin.Paging{Limit: maxTags}})
	if err == nil && (page.NextCursor != nil || page.IsCut) {
		err = invalid("searchTerm", "leaves too many tags, or links to count them in; narrow it, or use /api/v1/tags")
	}
	tags := make([]shlinkTag, len(page.Items))
	for i, tag := range page.Items {
		tags[i] = shlinkTag{Tag: tag.Name, ShortURLsCount: tag.Links}
	}
	return tags, err
}

func (a *Adapters) shlinkTags(c shlinkCall) (any, error) {
	tags, err := a.tags(c)
	if err != nil {
		return nil, err
	}
	page, err := pageOfTags(c.query, tags, "tag")
	names := make([]string, len(page.Data))
	for i, tag := range page.Data {
		names[i] = tag.Tag
	}
	return map[string]shlinkPage[string]{"tags": {names, page.Pagination}}, err
}

func (a *Adapters) shlinkTagStats(c shlinkCall) (any, error) {
	tags, err := a.tags(c)
	if err != nil {
		return nil, err
	}
	byKey := map[string]*shlinkVisits{}
	for i := range tags {
		byKey[state.FoldTag(tags[i].Tag)] = &tags[i].VisitsSummary
	}
	for cursor := new(""); cursor != nil && len(tags) > 0; {
		top, err := a.Reports.Top(c.Context(), c.principal, admin.TopQuery{By: "tag", Limit: 10 * maxTags, Cursor: *cursor})
		if err != nil {
			return nil, err
		}
		for _, rank := range top.Items {
			if sum := byKey[state.FoldTag(rank.Name)]; sum != nil {
				*sum = summary(rank.Clicks, rank.Bots)
			}
		}
		cursor = top.NextCursor
	}
	page, err := pageOfTags(c.query, tags, "tag", "shortUrlsCount", "visits", "nonBotVisits")
	return map[string]shlinkPage[shlinkTag]{"tags": page}, err
}

func pageOfTags(p params, tags []shlinkTag, orders ...string) (page shlinkPage[shlinkTag], err error) {
	field, ascending, err := p.order("tag-ASC", orders...)
	if err != nil {
		return page, err
	}
	if number := map[string]func(shlinkTag) uint64{
		"shortUrlsCount": func(t shlinkTag) uint64 { return t.ShortURLsCount },
		"visits":         func(t shlinkTag) uint64 { return t.VisitsSummary.Total },
		"nonBotVisits":   func(t shlinkTag) uint64 { return t.VisitsSummary.NonBots },
	}[field]; number != nil {
		slices.SortStableFunc(tags, func(a, b shlinkTag) int { return cmp.Compare(number(a), number(b)) })
	}
	if !ascending {
		slices.Reverse(tags)
	}
	if page.Pagination, err = p.paginate(len(tags), maxTags); err == nil {
		page.Data = tags[page.Pagination.skipped():][:page.Pagination.ItemsInCurrentPage]
	}
	return page, err
}

// shlinkRenameTag refuses to merge two tags, as Shlink does.
func (a *Adapters) shlinkRenameTag(c shlinkCall) (any, error) {
	var from, to string
	if _, err := decodeFields(c.body, map[string]any{"oldName": &from, "newName": &to}); err != nil {
		return nil, err
	}
	if from, to = strings.TrimSpace(from), strings.TrimSpace(to); from == "" {
		return nil, invalid("oldName", "is missing")
	} else if to == "" {
		return nil, invalid("newName", "is missing")
	}
	if state.FoldTag(from) != state.FoldTag(to) {
		if _, err := a.Bulk.DeleteTag(c.Context(), c.principal, to, admin.TagChange{DryRun: true}); !errors.Is(err, state.ErrNoTag) {
			return nil, cmp.Or(err, errTagTaken)
		}
	}
	started, err := a.Bulk.RenameTag(c.Context(), c.principal, from, admin.TagChange{}, admin.TagPatch{Name: to})
	if err != nil {
		return nil, err
	}
	return a.await(c, started, jobPatience)
}

func (a *Adapters) shlinkDeleteTags(c shlinkCall) (reply any, err error) {
	names, deadline := trimTags(c.query["tags[]"]), time.Now().Add(jobPatience)
	if len(names) > maxFilterTags {
		return nil, invalid("tags[]", "has more than the limit of %d tags", maxFilterTags)
	}
	for _, name := range names {
		started, err := a.Bulk.DeleteTag(c.Context(), c.principal, name, admin.TagChange{})
		if errors.Is(err, state.ErrNoTag) {
			continue
		} else if err != nil {
			return nil, err
		}
		running, err := a.await(c, started, max(time.Until(deadline), time.Millisecond))
		if err != nil {
			return nil, err
		}
		reply = cmp.Or(reply, running)
	}
	return reply, nil
}

// await returns no reply for a job that has changed all its links.
func (a *Adapters) await(c shlinkCall, started admin.Started, patience time.Duration) (any, error) {
	switch job, err := a.Bulk.Await(c.Context(), c.principal, started.ID, patience); {
	case err != nil:
		return nil, err
	case job.State == admin.JobRunning:
		return unfinished{}, nil
	case job.State != admin.JobDone || job.Refused > 0:
		return nil, &failure{status: http.StatusConflict, detail: fmt.Sprintf("only %d of %d links were changed; /api/v1/jobs/%s says why", job.Changed, job.Matched, job.ID)}
	}
	return nil, nil
}
