package reports

import (
	"cmp"
	"context"
	"crypto/rand"
	"slices"
	"strings"
	"time"

	"atajo/core/internal/service"
	"atajo/core/internal/service/present"
	"atajo/core/internal/state"
	"atajo/internal/admin"
)

// Share makes an address at which anyone can read a report. It never shows more links than the principal sees.
func (s *Service) Share(ctx context.Context, principal service.Principal, asked admin.NewShare) (admin.SharedReport, error) {
	principal, err := s.db.Enter(ctx, principal, asked.Workspace, service.Write)
	if err != nil {
		return admin.SharedReport{}, err
	}
	share, err := s.newShare(ctx, principal, asked)
	if err != nil {
		return admin.SharedReport{}, err
	}
	result, err := s.db.ProposeAs(ctx, principal, state.Command{AddShare: &share})
	if err != nil {
		return admin.SharedReport{}, err
	}
	var shown admin.SharedReport
	err = s.db.Read(ctx, func(r *state.Reader) (err error) {
		shown, err = s.presentShare(r, *result.Share)
		return err
	})
	return shown, err
}

func (s *Service) newShare(ctx context.Context, principal service.Principal, asked admin.NewShare) (state.Share, error) {
	c, err := s.scopeOf(ctx, principal, admin.Scope{Domain: asked.Domain, Tags: asked.Tags})
	share := state.Share{Workspace: principal.Workspace, Secret: strings.ToLower(rand.Text()), Tags: c.Tags, Domains: c.Domains, Owner: c.Owner, Visited: c.domain}
	if err == nil && strings.TrimSpace(asked.Name) != "" {
		share.Name, err = service.CleanName("name", asked.Name)
	}
	switch {
	case err != nil:
		return share, err
	case len(asked.Tags) > 0 && (asked.Code != "" || len(share.Tags) == 0):
		return share, service.Invalid("tags", "must not be blank, or be given with a code")
	case asked.Code == "" && principal.Listed() == nil && s.db.Head().Divided(): // its other reports cover them all
		return share, service.Invalid("workspace", "must be named, since a shared report covers only one")
	case asked.Code == "":
		return share, nil
	}
	l, _, err := s.db.Find(ctx, principal, asked.Domain, asked.Code)
	if err == nil {
		share.Link, share.Workspace, share.Domains, share.Visited = &l.ID, l.Workspace, []uint32{l.Domain}, nil
	}
	return share, err
}

// Shares lists the shared reports that the principal could have made.
func (s *Service) Shares(ctx context.Context, principal service.Principal, within admin.Within) (admin.SharedReportList, error) {
	list := admin.SharedReportList{Items: []admin.SharedReport{}}
	principal, err := s.db.Enter(ctx, principal, within.Workspace, service.Write)
	if err == nil {
		err = principal.Verify()
	}
	if err != nil {
		return list, err
	}
	listed := &principal.Workspace
	if principal.Has(service.Operate) {
		listed = principal.Listed()
	}
	err = s.db.Read(ctx, func(r *state.Reader) error {
		all, err := r.Shares(principal.Rights, listed)
		slices.SortFunc(all, func(a, b state.Share) int { return cmp.Compare(b.ID, a.ID) })
		for _, share := range all {
			shown, presentErr := s.presentShare(r, share)
			list.Items, err = append(list.Items, shown), cmp.Or(err, presentErr)
		}
		return err
	})
	return list, err
}

// Unshare revokes a shared report, on every node at once.
func (s *Service) Unshare(ctx context.Context, principal service.Principal, id string) error {
	if err := principal.Require(service.Write); err != nil {
		return err
	}
	numbers, ok := present.ParseID(state.SharePrefix, id)
	if !ok || numbers[0] == 0 {
		return state.ErrNoShare
	}
	_, err := s.db.ProposeAs(ctx, principal, state.Command{RevokeShare: numbers[0]})
	return err
}

func (s *Service) presentShare(r *state.Reader, share state.Share) (admin.SharedReport, error) {
	head := s.db.Head()
	shown := admin.SharedReport{
		ID: present.ID(state.SharePrefix, share.ID), URL: s.DashboardURL + service.SharedPath + share.Secret, Name: share.Name, Subject: subjectOf(head, share),
		Workspace: head.Workspaces[share.Workspace].Name, CreatedAt: time.UnixMilli(share.CreatedAt).UTC(), CreatedBy: share.CreatedBy,
	}
	if share.Link == nil {
		if share.Owner != "" {
			shown.Subject += " of " + share.Owner
		}
		return shown, nil
	}
	l, err := r.LinkOrCopy(*share.Link)
	if shown.Subject = "A deleted link"; l != nil {
		shown.Subject = present.Link(head, l, s.db.Now()).ShortURL
	}
	return shown, err
}

// subjectOf says which links a share of many has. It names no owner.
func subjectOf(head state.Head, share state.Share) string {
	if share.Visited != nil {
		share.Domains = []uint32{*share.Visited}
	}
	subject, domains := "All links", make([]string, len(share.Domains))
	if len(share.Tags) > 0 {
		subject = "Links tagged " + strings.Join(share.Tags, " and ")
	}
	for i, id := range share.Domains {
		domains[i] = head.Domains[id].Name
	}
	if len(domains) > 0 {
		subject += " on " + strings.Join(domains, ", ")
	}
	return subject
}
