package importer

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"atajo/core/internal/service"
	"atajo/core/internal/state"
	"atajo/internal/link"
)

// maxNewWorkspaces stops a file whose column of workspaces holds something else.
const maxNewWorkspaces = 1000

// workspaceMap finds the workspaces of one import. For an admin of the cluster it
// makes those that are new, and gives each the domains that its links are on.
type workspaceMap struct {
	db        *service.DB
	principal service.Principal
	domains   *domainMap
	dryRun    bool
	named     bool // the import names one workspace for every link

	// These are the reader's, until it has ended.
	head          state.Head      // with what a dry run would have changed
	names         []string        // that are new
	inDefault     map[uint32]bool // the domains on which rows have gone to the default workspace
	rows, unnamed int             // and how many of them name no workspace
	overridden    bool            // a row has named another workspace than the import

	mu      sync.Mutex
	changed []state.Workspace // by a dry run
}

// place gives a link, which has its domains, the workspace that its row names.
func (m *workspaceMap) place(ctx context.Context, name string, l *state.Link) (err error) {
	m.refresh()
	l.Workspace, err = m.find(ctx, strings.TrimSpace(name), l.Domain)
	if err == nil {
		err = m.give(ctx, l.Workspace, l.Domain)
	}
	for i := 0; i < len(l.Aliases) && err == nil; i++ {
		err = m.give(ctx, l.Workspace, l.Aliases[i].Address.Domain)
	}
	return err
}

func (m *workspaceMap) refresh() {
	if !m.dryRun {
		m.head = m.db.Head()
	}
}

// find returns the workspace for a row that names one, or none, and is on a domain.
func (m *workspaceMap) find(ctx context.Context, name string, domain uint32) (uint32, error) {
	if m.rows++; name == "" {
		m.unnamed++
		if m.named || m.domains.isNew(domain) {
			return m.principal.Workspace, nil
		}
		return m.db.WorkspaceFor(m.principal, domain)
	}
	return m.byName(ctx, name, domain)
}

// byName returns the workspace for a line that names one. If that is new, it gets the line's domain, if any.
func (m *workspaceMap) byName(ctx context.Context, name string, domains ...uint32) (uint32, error) {
	id, exists := m.head.WorkspaceNamed(name)
	switch {
	case exists && id == m.principal.Workspace:
		return id, nil
	case m.named:
		m.overridden = true
		return m.principal.Workspace, nil
	case !m.principal.Has(service.Operate):
		return id, service.Invalid("workspace", "%.80q is not the one that you import into; leave such rows to its admin, or use --workspace if the whole file is yours", name)
	case !exists:
		return m.add(ctx, name, domains)
	}
	return id, nil
}

// principalFor returns the principal whose usual domain is that of a row which names none.
func (m *workspaceMap) principalFor(name string) service.Principal {
	principal := m.principal
	if id, exists := m.db.Head().WorkspaceNamed(strings.TrimSpace(name)); exists && !m.named && principal.Has(service.Operate) {
		principal.Workspace = id
	}
	return principal
}

func (m *workspaceMap) add(ctx context.Context, asked string, domains []uint32) (uint32, error) {
	name, err := service.CleanWorkspaceName("workspace", asked)
	if err != nil {
		return 0, err
	}
	if len(m.names) == maxNewWorkspaces {
		return 0, service.Invalid("workspace", "%q is one more than the limit of %d new workspaces in an import", name, maxNewWorkspaces)
	}
	w := state.Workspace{ID: m.head.LastWorkspace + 1, Name: name, Domains: domains}
	if w, err = m.set(ctx, w, state.SetWorkspace{Name: &name}); err == nil {
		m.names = append(m.names, name)
	}
	return w.ID, err
}

// give leaves it to Apply to refuse a link whose principal may not give its workspace a domain.
func (m *workspaceMap) give(ctx context.Context, id, domain uint32) error {
	if id == state.DefaultWorkspace {
		m.inDefault[domain] = true
	}
	if m.head.Has(id, domain) || !m.principal.Has(service.Operate) {
		return nil
	}
	w := m.head.Workspaces[id]
	w.Domains = append(slices.Clip(w.Domains), domain)
	_, err := m.set(ctx, w, state.SetWorkspace{ID: &id})
	if err == nil {
		m.domains.warn("the workspace %s gets the domain %s", w.Name, m.domains.domain(domain).Name)
	}
	return err
}

// set stores a workspace whose last domain, if it has any, is new to it. The default workspace keeps that domain, unless it can have no links there.
func (m *workspaceMap) set(ctx context.Context, w state.Workspace, command state.SetWorkspace) (state.Workspace, error) {
	domain, changed := link.DefaultDomain, []state.Workspace{w}
	if len(w.Domains) > 0 {
		domain = w.Domains[len(w.Domains)-1]
	}
	command.Domains = &w.Domains
	if domain != link.DefaultDomain && m.head.Has(state.DefaultWorkspace, domain) && (m.inDefault[domain] || !m.domains.isNew(domain)) {
		home := m.head.Workspaces[state.DefaultWorkspace]
		home.Domains = append(slices.Clip(home.Domains), domain)
		command.Shared, changed = []uint32{domain}, append(changed, home)
	}
	if m.dryRun {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.head, m.changed = m.head.WithWorkspaces(changed...), append(m.changed, changed...)
		return w, nil
	}
	result, err := m.db.ProposeAs(ctx, m.principal, state.Command{SetWorkspace: &command})
	if err != nil {
		return w, err
	}
	err = m.db.Node.CatchUp(ctx)
	m.head = m.db.Head()
	return *result.Workspace, err
}

// warnings tells where the file's word was not followed, or was missing.
func (m *workspaceMap) warnings() []string {
	switch {
	case m.overridden:
		return []string{"every link goes into " + m.head.Workspaces[m.principal.Workspace].Name + ", so the workspaces that the file names were not used"}
	case !m.named && m.unnamed > 0 && m.unnamed < m.rows:
		return []string{fmt.Sprintf("%d of the rows name no workspace, so they go where the links of a file without any would", m.unnamed)}
	}
	return nil
}

// supposed returns the workspaces as a dry run would have left them.
func (m *workspaceMap) supposed() []state.Workspace {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clip(m.changed)
}
