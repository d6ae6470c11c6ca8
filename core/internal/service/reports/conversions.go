package reports

import (
	"cmp"
	"context"
	"maps"
	"math"
	"math/big"
	"slices"
	"strconv"
	"time"

	"atajo/core/internal/state"
	"atajo/internal/admin"
)

// addLinkConversions gives the report on a link its conversions, if it tracks them or has any.
func (s *Service) addLinkConversions(l *state.Link, asked admin.Period, stats *admin.Stats) error {
	if !stats.Has("conversions") {
		return nil
	}
	var sums yields
	from, to := openEnded(asked, stats)
	err := s.db.Store.Read(func(r *state.Reader) error { return r.Tallies(l.Subject(), from, to, sums.add) })
	if err != nil || sums.total.conversions == 0 && !l.TrackConversions {
		return err
	}
	shown := sums.present(stats)
	shown.Rules, shown.Variants = sums.rules.present(stats.Rules), sums.variants.present(stats.Variants)
	stats.Conversions, shown.Verdict = shown, judge(shown.Variants)
	return nil
}

// addConversions gives the report on many links their conversions, if they have any.
func (s *Service) addConversions(ctx context.Context, filter state.Filter, asked admin.Period, stats *admin.Stats) error {
	if !stats.Has("conversions") {
		return nil
	}
	var sums yields
	from, to := openEnded(asked, stats)
	err := s.db.Store.Read(func(r *state.Reader) error {
		passes := filter.Test(r.CodeKey)
		return r.Converted(func(l *state.Link) error {
			if err := ctx.Err(); err != nil || !passes(l) {
				return err
			}
			return r.Tallies(l.Subject(), from, to, sums.add)
		})
	})
	if sums.total.conversions > 0 {
		stats.Conversions = sums.present(stats)
	}
	return err
}

// openEnded returns the ends of a report that were asked for. A conversion may be here before its click is.
func openEnded(asked admin.Period, stats *admin.Stats) (from, to time.Time) {
	if asked.From != "" {
		from = stats.From
	}
	if asked.To != "" {
		to = stats.To
	}
	return from, to
}

// yield adds tallies up. Its zero value is ready.
type yield struct {
	conversions, converted uint64
	revenue                map[string]*big.Int
}

func (y *yield) add(t *state.Tally) {
	y.conversions, y.converted = y.conversions+t.Conversions, y.converted+t.Clicks
	if t.Kind.Currency == "" {
		return
	}
	sum := new(big.Int).SetUint64(t.High)
	sum.Lsh(sum, 64).Add(sum, new(big.Int).SetUint64(t.Low))
	if y.revenue == nil {
		y.revenue = map[string]*big.Int{}
	}
	y.revenue[t.Kind.Currency] = sum.Add(sum, cmp.Or(y.revenue[t.Kind.Currency], new(big.Int)))
}

func (y *yield) present(name string, clicks uint64) admin.Yield {
	shown := admin.Yield{Name: name, Conversions: y.conversions, Revenue: []admin.Money{}, Clicks: clicks, ConvertedClicks: y.converted}
	if y.converted > 0 {
		shown.Rate = float64(y.converted) / float64(max(clicks, y.converted))
	}
	for _, currency := range slices.Sorted(maps.Keys(y.revenue)) {
		shown.Revenue = append(shown.Revenue, admin.Money{Amount: admin.FormatAmount(y.revenue[currency]), Currency: currency})
	}
	return shown
}

// named is yields by the name of an event, a rule or a variant.
type named map[string]*yield

// maxNames bounds a report's memory.
const maxNames = 1000

func (n *named) of(name string) *yield {
	if *n == nil {
		*n = named{}
	}
	if (*n)[name] == nil && len(*n) >= maxNames {
		name = admin.NameOther
	}
	if (*n)[name] == nil {
		(*n)[name] = new(yield)
	}
	return (*n)[name]
}

// present lists by name all that has clicks or conversions.
func (n *named) present(shares []admin.Share) []admin.Yield {
	list, clicks := []admin.Yield{}, map[string]uint64{}
	for _, share := range shares {
		clicks[share.Name] = share.Clicks
		n.of(share.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(*n)) {
		list = append(list, (*n)[name].present(name, clicks[name]))
	}
	return list
}

type yields struct {
	total                   yield
	events, rules, variants named
}

func (y *yields) add(t *state.Tally) {
	y.total.add(t)
	event := *t
	event.Clicks = 0 // only a click's first conversion counts it, whatever its event
	y.events.of(t.Kind.Event).add(&event)
	if t.Kind.Rule != 0 {
		y.rules.of(strconv.Itoa(int(t.Kind.Rule))).add(t)
	}
	if t.Kind.Variant != "" {
		y.variants.of(t.Kind.Variant).add(t)
	}
}

func (y *yields) present(stats *admin.Stats) *admin.Conversions {
	return &admin.Conversions{Yield: y.total.present("", stats.Clicks-stats.UndatedClicks), Events: y.events.present(nil)}
}

const (
	significance = 0.05
	// minExpected is the fewest clicks, converted and not, for which the normal approximation holds.
	minExpected = 5
)

// judge holds the variant with the best rate against each of the others. Any pair might have been the one
// to compare, so the correction is for all of them.
func judge(variants []admin.Yield) *admin.SplitVerdict {
	if len(variants) < 2 {
		return nil
	}
	leader, p := slices.MaxFunc(variants, func(a, b admin.Yield) int { return cmp.Compare(a.Rate, b.Rate) }), 0.0
	for _, other := range variants {
		if other.Name != leader.Name {
			p = max(p, zTest(leader, other))
		}
	}
	p = min(p*float64(len(variants)*(len(variants)-1)/2), 1)
	return &admin.SplitVerdict{Leader: leader.Name, Significant: p < significance, PValue: p}
}

// zTest returns the two-sided p-value of the pooled two-proportion z-test, or 1 where that does not apply.
func zTest(a, b admin.Yield) float64 {
	na, nb := float64(a.Clicks), float64(b.Clicks)
	if a.ConvertedClicks > a.Clicks || b.ConvertedClicks > b.Clicks || min(na, nb) == 0 {
		return 1
	}
	pooled := float64(a.ConvertedClicks+b.ConvertedClicks) / (na + nb)
	if min(na, nb)*min(pooled, 1-pooled) < minExpected {
		return 1
	}
	z := (a.Rate - b.Rate) / math.Sqrt(pooled*(1-pooled)*(1/na+1/nb))
	return math.Erfc(math.Abs(z) / math.Sqrt2)
}
