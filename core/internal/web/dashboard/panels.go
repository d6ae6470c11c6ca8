package dashboard

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/text/language"
	"golang.org/x/text/language/display"

	"atajo/internal/admin"
)

// firstBars is how many bars a panel shows until it is unfolded.
const firstBars = 7

// panel is a breakdown as bars.
type panel struct {
	Name, Title string
	First, Rest []bar
	Next        *string // the cursor of further bars
}

func (p panel) ofOneLink() bool {
	return admin.Breakdown{Name: p.Name}.OfRouting() || p.Name == "aliases"
}

type bar struct {
	Label, Address string
	Clicks         uint64
	Share, Width   string
}

// newPanel measures bars against the longest, and tells their share of a total.
func newPanel(name, title string, bars []bar, total uint64) panel {
	var most uint64
	for _, b := range bars {
		most = max(most, b.Clicks)
	}
	for i, b := range bars {
		bars[i].Width = percent(float64(b.Clicks) / float64(most))
		if bars[i].Share = fmt.Sprintf("%.0f%%", 100*float64(b.Clicks)/float64(max(total, most))); bars[i].Share == "0%" {
			bars[i].Share = "<1%"
		}
	}
	n := min(len(bars), firstBars)
	return panel{Name: name, Title: title, First: bars[:n], Rest: bars[n:]}
}

func breakdowns(stats admin.Stats, filterBy func(breakdown, name string) string) (panels []panel) {
	for _, breakdown := range stats.Breakdowns() {
		if !stats.Has(breakdown.Name) || tellsNothing(breakdown) {
			continue
		}
		var bars []bar
		var sum uint64
		for _, share := range breakdown.Shares {
			bars, sum = append(bars, bar{Label: shareLabel(breakdown.Name, share), Address: filterBy(breakdown.Name, share.Name), Clicks: share.Clicks}), sum+share.Clicks
		}
		total := stats.Clicks - stats.UndatedClicks
		if breakdown.Name == "variants" {
			total = sum // of the split
		}
		if len(bars) == 1 && breakdown.Name == "cities" && breakdown.Shares[0].Name == admin.NameUnknown {
			bars = nil // the page says what it takes to know them
		}
		if p := newPanel(breakdown.Name, titleOf(breakdown), bars, total); len(bars) > 0 || !p.ofOneLink() {
			panels = append(panels, p)
		}
	}
	return panels
}

// tellsNothing reports whether a breakdown is of a feature that the links do not use.
func tellsNothing(b admin.Breakdown) bool {
	if b.Name == "aliases" || b.Name == "domains" {
		return len(slices.DeleteFunc(slices.Clone(b.Shares), func(s admin.Share) bool { return s.Name == admin.NameUnknown })) < 2
	}
	return b.OfCampaigns() && len(b.Shares) == 0
}

func titleOf(b admin.Breakdown) string {
	if b.OfCampaigns() {
		return "UTM " + b.Name
	}
	return termLabel(b.Name)
}

func ranking(top admin.Top, total uint64) panel {
	var bars []bar
	for _, rank := range top.Items {
		if rank.Clicks > 0 && rank.Link == nil { // of a shared report
			bars = append(bars, bar{Label: strings.TrimPrefix(strings.TrimPrefix(rank.Name, "https://"), "http://"), Clicks: rank.Clicks})
		} else if rank.Clicks > 0 {
			bars = append(bars, bar{Label: bare(*rank.Link), Address: linkPage(*rank.Link, ""), Clicks: rank.Clicks})
		}
	}
	p := newPanel("links", "Top links", bars, total)
	p.Next = top.NextCursor
	return p
}

func shareLabel(breakdown string, share admin.Share) string {
	name := share.Name
	if share.LongURL != "" { // a rule or a variant
		return cmp.Or(share.Conditions, name) + " → " + share.LongURL
	}
	label := map[string]string{admin.NameOther: "Other", admin.NameUnknown: "Unknown", admin.NameDirect: "Direct, or not told"}[name]
	if label != "" && breakdown != "variants" && (name != admin.NameDirect || breakdown == "referrers") {
		return label
	}
	switch breakdown {
	case "countries":
		return countryName(name)
	case "rules":
		return "Rule " + name
	case "devices", "systems":
		return termLabel(name)
	}
	return name
}

func countryName(code string) string {
	region, err := language.ParseRegion(code)
	if err != nil {
		return code
	}
	return cmp.Or(display.English.Regions().Name(region), code)
}

// termLabel spells a device or a system as its makers do.
func termLabel(term string) string {
	return cmp.Or(map[string]string{"ios": "iOS", "macos": "macOS", "chromeos": "ChromeOS", "harmonyos": "HarmonyOS"}[term],
		strings.TrimSuffix(sentence(term), "."))
}
