package state

import (
	"context"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"atajo/core/internal/blocklist"
	"atajo/core/internal/database"
	"atajo/core/internal/index"
	"atajo/internal/shortcode"
)

// The kinds of term in the index.
const (
	termCreator = 'c'
	termDomain  = 'd'
	termOwner   = 'o'
	termSite    = 's'
	termTag     = 't'
	// The links of the default workspace have neither of these, so those of level 1 are indexed as they are.
	termWorkspace = 'w'
	termElsewhere = 'x'
)

// Filter selects links. A field that is empty selects all.
type Filter struct {
	Workspace *uint32
	Text      string
	Tags      []string // all of them
	Owner     string
	Domains   []uint32 // any of them
	Host      string   // a destination is on it or under it
	CreatedBy string
	From, To  time.Time // it was made at the one or later, and before the other

	// Loose ignores accents and the letter case of tags, and searches every destination. The links must be Reindexed.
	Loose bool
	Named []NamedDomain // each holds as Text does, or for the links of its domain
}

// NamedDomain is a word of a search that is the name of a domain.
type NamedDomain struct {
	Word   string
	Domain uint32
}

// Reindexed reports whether every link has its entry of level 2 in the index, and its tags counted. That
// entry holds all that the one of level 1 does, so until then a search finds what it did at level 1.
func (m meta) Reindexed() bool { return m.reindexed(math.MaxUint64) }

func (m meta) reindexed(id uint64) bool {
	return m.Level() >= 2 && (m.Migration == "" || string(linkKey(id)) < m.Migration)
}

// Narrows reports whether the filter has a tag, an owner or domains.
func (f Filter) Narrows() bool { return f.Owner != "" || len(f.Tags)+len(f.Domains) > 0 }

// Search shows visit the links that pass a filter, newest first, starting after
// a cursor, until it returns false. It also stops after reading budget rows. It
// returns the cursor to go on from, or nil if no link is left.
func (r *Reader) Search(ctx context.Context, f Filter, from index.Cursor, budget int, visit func(*Link) bool) (next *index.Cursor, err error) {
	if index.Wordless(f.Text) {
		return nil, nil
	}
	if from == (index.Cursor{}) && !f.To.IsZero() {
		from = index.Cursor{CreatedAt: f.To.UnixMilli(), ID: math.MaxUint64}
	}
	passes := f.Test(r.CodeKey)
	err = index.Search(ctx, r.from, f.query(r.Divided()), from, func(at index.Cursor) (more bool, err error) {
		if r.unwanted() {
			return false, database.ErrUnavailable
		}
		if !f.From.IsZero() && at.CreatedAt < f.From.UnixMilli() {
			return false, nil
		}
		l, err := r.link(at.ID)
		if budget--; budget < 0 || l.counted() && passes(l) && !visit(l) {
			next = &from
			return false, nil
		}
		from = at
		return true, err
	})
	return next, err
}

func (f Filter) query(divided bool) index.Query {
	q := index.Query{Text: f.Text, Loose: f.Loose}
	for _, named := range f.Named {
		q.Either = append(q.Either, index.Alternative{Text: named.Word, Term: domainTerm(named.Domain)})
	}
	for _, tag := range f.Tags {
		if f.Loose {
			tag = folded(tag)
		}
		q.Terms = append(q.Terms, index.Exact(termTag, tag))
	}
	if f.CreatedBy != "" && f.Loose {
		q.Terms = append(q.Terms, index.Exact(termCreator, folded(f.CreatedBy)))
	}
	if f.Owner != "" {
		q.Terms = append(q.Terms, index.Exact(termOwner, f.Owner))
	}
	if strings.Contains(f.Host, ".") { // a top-level domain spans sites
		q.Terms = append(q.Terms, siteTerm(f.Host))
	}
	switch {
	case f.Workspace == nil || !divided:
	case *f.Workspace == DefaultWorkspace:
		q.NoneOf, q.Kind = []index.Term{index.Exact(termElsewhere, "")}, termDomain
	default:
		q.Terms = append(q.Terms, workspaceTerm(*f.Workspace))
	}
	for _, domain := range f.Domains {
		q.AnyOf = append(q.AnyOf, domainTerm(domain))
	}
	return q
}

// Test returns whether a link passes the filter. It is exact, which the index is not.
func (f Filter) Test(key shortcode.Key) func(*Link) bool {
	hasTag := slices.Contains[[]string]
	if f.Loose {
		hasTag = HasTag
	}
	matches := f.textTest(key)
	return func(l *Link) bool {
		return !slices.ContainsFunc(f.Tags, func(tag string) bool { return !hasTag(l.Tags, tag) }) &&
			(f.Workspace == nil || l.Workspace == *f.Workspace) && (f.Owner == "" || l.Owner == f.Owner) &&
			(len(f.Domains) == 0 || slices.Contains(f.Domains, l.Domain)) && f.madeSo(l) && (f.Host == "" || l.leadsTo(f.Host)) && matches(l)
	}
}

func (f Filter) madeSo(l *Link) bool {
	return (f.CreatedBy == "" || folded(l.CreatedBy) == folded(f.CreatedBy)) &&
		(f.From.IsZero() || l.CreatedAt >= f.From.UnixMilli()) && (f.To.IsZero() || l.CreatedAt < f.To.UnixMilli())
}

func (f Filter) textTest(key shortcode.Key) func(*Link) bool {
	matches, wordless := index.Matcher(f.Text, f.Loose), index.Wordless(f.Text)
	mentions := make([]func([]string) bool, len(f.Named))
	for i, named := range f.Named {
		mentions[i] = index.Matcher(named.Word, f.Loose)
	}
	return func(l *Link) bool {
		for i, named := range f.Named {
			if !l.answersOn(named.Domain) && !mentions[i](l.texts(key, f.Loose)) {
				return false
			}
		}
		return !wordless && (f.Text == "" || matches(l.texts(key, f.Loose)))
	}
}

func (l *Link) answersOn(domain uint32) bool {
	return l.Domain == domain || slices.ContainsFunc(l.Aliases, func(a Alias) bool { return a.Address.Domain == domain })
}

func (l *Link) leadsTo(host string) bool {
	for _, url := range l.Destinations() {
		for parent := range blocklist.Parents(blocklist.Host(url)) {
			if parent == host {
				return true
			}
		}
	}
	return false
}

// texts puts the destinations last, since the index takes only so many words.
func (l *Link) texts(key shortcode.Key, loose bool) []string {
	texts := append(make([]string, 0, 3+len(l.Aliases)+len(l.Tags)), l.Slug(key), l.Title)
	for _, alias := range l.Aliases {
		texts = append(texts, alias.Address.Slug)
	}
	texts = append(append(texts, l.Tags...), l.LongURL)
	if loose {
		for option, url := range l.Destinations() {
			if option != "longUrl" {
				texts = append(texts, url)
			}
		}
	}
	return texts
}

// indexEntry returns nil for a row that is not listed.
func (l *Link) indexEntry(key shortcode.Key, loose bool) *index.Entry {
	if !l.counted() {
		return nil
	}
	terms := append(make([]index.Term, 0, 3+len(l.Tags)), domainTerm(l.Domain), index.Exact(termOwner, l.Owner))
	for _, tag := range l.Tags {
		if terms = append(terms, index.Exact(termTag, tag)); loose && folded(tag) != tag {
			terms = append(terms, index.Exact(termTag, folded(tag)))
		}
	}
	for _, alias := range l.Aliases {
		if loose && alias.Address.Domain != l.Domain {
			terms = append(terms, domainTerm(alias.Address.Domain))
		}
	}
	if loose && l.CreatedBy != "" {
		terms = append(terms, index.Exact(termCreator, folded(l.CreatedBy)))
	}
	for _, url := range l.Destinations() {
		terms = append(terms, siteTerm(blocklist.Host(url)))
	}
	if l.Workspace != DefaultWorkspace {
		terms = append(terms, workspaceTerm(l.Workspace), index.Exact(termElsewhere, ""))
	}
	return &index.Entry{ID: l.ID, CreatedAt: l.CreatedAt, Texts: l.texts(key, loose), Terms: terms, Loose: loose}
}

func workspaceTerm(id uint32) index.Term { return index.Exact(termWorkspace, strconv.Itoa(int(id))) }

func domainTerm(id uint32) index.Term { return index.Exact(termDomain, strconv.Itoa(int(id))) }

// siteTerm stands for a host's last two labels, which its subdomains share.
func siteTerm(host string) index.Term {
	dot := max(strings.LastIndexByte(host, '.'), 0)
	return index.Exact(termSite, host[strings.LastIndexByte(host[:dot], '.')+1:])
}
