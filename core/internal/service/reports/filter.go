package reports

import (
	"cmp"
	"slices"
	"strings"

	"atajo/core/internal/service"
	"atajo/internal/admin"
	"atajo/internal/agent"
	"atajo/internal/clicks"
)

// namesOf returns those of a clicks.Filter.
func namesOf(asked admin.ClickFilter) (map[clicks.Dimension]string, error) {
	filter := map[clicks.Dimension]string{}
	for _, part := range []struct {
		dimension         clicks.Dimension
		field, name, none string
	}{
		{clicks.Country, "country", strings.ToUpper(asked.Country), admin.NameUnknown},
		{clicks.Referrer, "referrer", strings.TrimPrefix(strings.ToLower(asked.Referrer), "www."), admin.NameDirect},
		{clicks.Device, "device", strings.ToLower(asked.Device), admin.NameUnknown},
	} {
		switch {
		case part.name == "":
		case strings.EqualFold(part.name, part.none):
			filter[part.dimension] = ""
		case strings.EqualFold(part.name, admin.NameOther):
			return nil, service.Invalid(part.field, "cannot be %s, which stands for many; give one name", admin.NameOther)
		case part.dimension == clicks.Device && !slices.Contains(agent.Devices(), part.name):
			return nil, service.Invalid(part.field, "must be %s or %s", strings.Join(agent.Devices(), ", "), part.none)
		case len(part.name) > clicks.MaxName || strings.ContainsAny(part.name, "/:, ") || part.dimension == clicks.Country && len(part.name) != 2:
			return nil, service.Invalid(part.field, "must be one name as a report lists it, such as ES or news.example")
		default:
			filter[part.dimension] = part.name
		}
	}
	return filter, nil
}

// markFiltered says what filtered statistics lack. No undated click can be tested.
func markFiltered(shown *admin.Stats, report clicks.Report) {
	shown.Filtered = &admin.Filtered{UntestedClicks: report.Untested + shown.UndatedClicks, Omitted: []string{"bots", "conversions"}}
	shown.Clicks, shown.UndatedClicks, shown.Bots = report.Clicks, 0, 0
}

// omitVisitors takes them out of both periods, and says so.
func omitVisitors(shown *admin.Stats) {
	shown.Filtered = cmp.Or(shown.Filtered, new(admin.Filtered))
	shown.Filtered.Omitted, shown.UniqueVisitors = append(shown.Filtered.Omitted, "uniqueVisitors"), 0
	before := cmp.Or(shown.Previous, new(admin.Previous))
	before.UniqueVisitors = 0
	for _, series := range [][]admin.Point{shown.Series, before.Series} {
		for i := range series {
			series[i].UniqueVisitors = 0
		}
	}
}
