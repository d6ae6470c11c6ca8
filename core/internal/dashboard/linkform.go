package dashboard

import (
	"net/url"
	"reflect"
	"slices"
	"strconv"
	"time"

	"atajo/internal/admin"
	"atajo/internal/routing"
)

// maxRows is over what the service allows, so that the refusal is the service's.
const maxRows = 64

// linkValues returns the form that edits a link.
func linkValues(l admin.Link, zone *time.Location) url.Values {
	tick := map[bool]string{true: "on"}
	values := url.Values{
		"longUrl": {l.LongURL}, "title": {l.Title}, "tags": {listText(l.Tags)}, "aliases": {listText(l.Aliases)}, "owner": {l.Owner},
		"startsAt": {timeText(l.StartsAt, zone)}, "expiresAt": {timeText(l.ExpiresAt, zone)}, "expiredUrl": {l.ExpiredURL},
		"disabled": {tick[l.Disabled]}, "dropQuery": {tick[!l.ForwardQuery]}, "visitorQueryWins": {tick[l.VisitorQueryWins]},
	}
	if l.RedirectStatus != defaultStatus {
		values.Set("redirectStatus", strconv.Itoa(l.RedirectStatus))
	}
	if l.CacheSeconds != 0 {
		values.Set("cacheSeconds", strconv.Itoa(l.CacheSeconds))
	}
	for _, name := range campaignFields() {
		values.Set(name, parameter(l.LongURL, name))
	}
	for i, rule := range l.Rules {
		row := "rule" + strconv.Itoa(i)
		values.Add("rules", row)
		values[row+"-devices"], values[row+"-systems"], values[row+"-url"] = rule.Devices, rule.Systems, []string{rule.URL}
		values[row+"-countries"], values[row+"-languages"] = []string{listText(rule.Countries)}, []string{listText(rule.Languages)}
	}
	for i, variant := range l.Split {
		row := "variant" + strconv.Itoa(i)
		values.Add("split", row)
		values[row+"-name"], values[row+"-weight"], values[row+"-url"] = []string{variant.Name}, []string{strconv.Itoa(variant.Weight)}, []string{variant.URL}
	}
	return editable(values)
}

// rowsOf returns the rows of "rules" or "split" that have anything in them. A row's name
// begins those of its fields.
func rowsOf(values url.Values, list string) (rows []string) {
	for _, row := range values[list] {
		filled := slices.ContainsFunc([]string{"url", "devices", "systems", "countries", "languages", "name", "weight"},
			func(part string) bool { return values.Get(row+"-"+part) != "" })
		if filled && len(rows) < maxRows && !slices.Contains(rows, row) {
			rows = append(rows, row)
		}
	}
	return rows
}

func (f *fields) rules() (rules []routing.Rule) {
	for _, row := range rowsOf(f.values, "rules") {
		rules = append(rules, routing.Rule{
			Devices: sorted(f.values[row+"-devices"]), Systems: sorted(f.values[row+"-systems"]),
			Countries: f.list(row + "-countries"), Languages: f.list(row + "-languages"), URL: f.destination(row + "-url"),
		})
	}
	return rules
}

func sorted(items []string) []string { return slices.Sorted(slices.Values(items)) }

func (f *fields) split() (split []routing.Variant) {
	for _, row := range rowsOf(f.values, "split") {
		weight := f.integer(row + "-weight")
		if weight == 0 && f.text(row+"-weight") != "" { // which the service would take for 1
			f.fail(row+"-weight", "must be 1 or more")
		}
		split = append(split, routing.Variant{Name: f.text(row + "-name"), Weight: weight, URL: f.destination(row + "-url")})
	}
	return split
}

// destination returns a URL with the campaign fields that the visitor has changed. One that
// leads to another page than before also gets those that it lacks.
func (f *fields) destination(name string) string {
	address := f.text(name)
	page, _, _ := splitQuery(address)
	before, _, _ := splitQuery(f.was.Get(name))
	for _, part := range campaignFields() {
		wanted := f.changed(part) || page != before && f.text(part) != "" && parameter(address, part) == ""
		if wanted && takesCampaign(address) {
			address = withParameter(address, part, f.text(part))
		} else if f.changed(part) && f.text(part) != "" && name == "longUrl" && address != "" {
			f.fail(part, "needs a destination on the web")
		}
	}
	return address
}

func (f *fields) newLink() (admin.NewLink, error) {
	if f.text("longUrl") == "" {
		f.fail("longUrl", "paste the URL that you want to shorten")
	}
	asked := admin.NewLink{
		LongURL: f.destination("longUrl"), CustomAlias: f.text("customAlias"), Domain: f.text("domain"), Title: f.text("title"), Tags: f.list("tags"),
		StartsAt: f.time("startsAt"), ExpiresAt: f.time("expiresAt"), ExpiredURL: f.text("expiredUrl"), Password: f.values.Get("password"),
		RedirectStatus: f.integer("redirectStatus"), CacheSeconds: f.integer("cacheSeconds"),
		ForwardQuery: new(!f.checked("dropQuery")), VisitorQueryWins: f.checked("visitorQueryWins"), Rules: f.rules(), Split: f.split(),
	}
	return asked, f.err
}

func (f *fields) linkPatch() (admin.LinkPatch, error) {
	before := &fields{values: f.was, was: f.was}
	asked := admin.LinkPatch{
		LongURL: differing(f.destination("longUrl"), before.text("longUrl")),
		Rules:   differing(f.rules(), before.rules()), Split: differing(f.split(), before.split()),
		Title: patch(f, "title", f.text), Tags: patch(f, "tags", f.list), Aliases: patch(f, "aliases", f.list),
		StartsAt: patch(f, "startsAt", f.time), ExpiresAt: patch(f, "expiresAt", f.time), ExpiredURL: patch(f, "expiredUrl", f.text),
		RedirectStatus: patch(f, "redirectStatus", f.integer), CacheSeconds: patch(f, "cacheSeconds", f.integer),
		ForwardQuery:     patch(f, "dropQuery", func(name string) bool { return !f.checked(name) }),
		VisitorQueryWins: patch(f, "visitorQueryWins", f.checked), Disabled: patch(f, "disabled", f.checked),
		Password: patch(f, "password", f.values.Get),
	}
	if f.values.Has("owner") { // only an admin is shown it
		asked.Owner = patch(f, "owner", f.text)
	}
	if f.checked("noPassword") {
		if asked.Password.Present {
			f.fail("password", "cannot be set and removed at once")
		}
		asked.Password = admin.Set[string](nil)
	}
	return asked, f.err
}

func differing[T any](now, before T) admin.Optional[T] {
	if reflect.DeepEqual(now, before) {
		return admin.Optional[T]{}
	}
	return admin.Set(&now)
}
