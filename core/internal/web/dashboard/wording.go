package dashboard

import (
	"cmp"
	"encoding/json"
	"html/template"
	"maps"
	"net/url"
	"reflect"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"golang.org/x/net/idna"
	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"atajo/internal/admin"
	"atajo/internal/link"
)

// wording returns the functions with which templates put values into words.
func wording() template.FuncMap {
	return template.FuncMap{
		"number": number, "count": count, "label": fieldLabel, "state": stateLabel, "action": actionLabel, "host": hostText,
		"sentence": sentence, "bare": bare, "linkPage": linkPage, "segment": url.PathEscape, "join": strings.Join,
		"trend": admin.Trend, "reason": reasonText, "term": termLabel, "method": methodLabel, "country": countryName,
		"list": func(items ...string) []string { return items },
		"pairs": func(items ...any) map[any]any {
			byName := map[any]any{}
			for pair := range slices.Chunk(items, 2) {
				byName[pair[0]] = pair[1]
			}
			return byName
		},
	}
}

// sentence makes one of an error, which may be written to follow the name of a field.
func sentence(text string) string {
	text = strings.NewReplacer(": longUrl ", ": the destination ", "ask for exactCase", "tick “Only in this letter case”",
		"who is not confined to a workspace", "of the whole cluster", `"atajo workspaces" lists yours`, "check its name in the list at the top of the page",
		`is not a domain of the workspace; "atajo domains" lists those, and an admin can give it more`, "is not one of the team's domains; an admin of the cluster can give it more",
		`add it with "atajo domains add" or POST /api/v1/domains`, "an admin can add it under Domains", `"atajo groups" lists them`, "it may have been removed already",
	).Replace(text)
	first, _, _ := strings.Cut(text, " ")
	if slices.Contains(strings.Fields("is has holds needs leads starts cannot could would was must"), first) {
		text = "This " + text
	}
	initial, size := utf8.DecodeRuneInString(text)
	if size == 0 {
		return ""
	}
	return string(unicode.ToUpper(initial)) + strings.TrimSuffix(text[size:], ".") + "."
}

// reasonText makes a sentence of a refusal, which may begin with the name of a field.
func reasonText(reason string) string {
	if field, rest, found := strings.Cut(reason, ": "); found && !strings.Contains(field, " ") {
		reason = fieldLabel(field) + " " + rest
	}
	return sentence(reason)
}

// number groups the digits of any integer, or of a pointer to one, in threes.
func number(n any) string {
	return message.NewPrinter(language.English).Sprint(reflect.Indirect(reflect.ValueOf(n)).Interface())
}

func count(n any, noun string) string {
	if number(n) != "1" {
		noun += "s"
	}
	return number(n) + " " + noun
}

// ago tells a recent time by its distance, and any other by its date.
func ago(t, now time.Time) string {
	switch since := now.Sub(t); {
	case since < -time.Minute || since >= 7*24*time.Hour:
		return t.Format("2 Jan 2006")
	case since < time.Minute:
		return "just now"
	case since < time.Hour:
		return count(int(since.Minutes()), "minute") + " ago"
	case since < 24*time.Hour:
		return count(int(since.Hours()), "hour") + " ago"
	default:
		return count(int(since.Hours()/24), "day") + " ago"
	}
}

// bare returns a short URL as people say it.
func bare(l admin.Link) string {
	_, rest, _ := strings.Cut(l.ShortURL, "://")
	host, _, _ := strings.Cut(rest, "/")
	return readable(host) + "/" + l.Code
}

// readable returns a host in its own script.
func readable(host string) string {
	text, _ := idna.Punycode.ToUnicode(host) // it returns what it cannot decode as it is
	return text
}

// hostText adds the form that DNS has, where that differs, since names can look alike.
func hostText(host string) string {
	if readable(host) == host {
		return host
	}
	return readable(host) + " (" + host + ")"
}

// linkPage returns the address of one of a link's pages, such as "/edit", or "" for the first.
func linkPage(l admin.Link, page string) string {
	return root + "links/" + url.PathEscape(l.Code) + page + "?domain=" + url.QueryEscape(l.Domain)
}

func fieldLabel(name string) string {
	if i := slices.IndexFunc(link.AllOptions(), func(o link.Option) bool { return o.Name == name }); i >= 0 {
		return link.AllOptions()[i].Label
	}
	return cmp.Or(map[string]string{
		"customAlias": "alias", "aliases": "further aliases", "hasPassword": "has a password", "exactCase": "only in this letter case", "change": "the version that you saw",
		"allowedHosts": "allowed hosts", "createsPerHour": "new links an hour", "ownLinksOnly": "only its owner's links", "user": "that",
	}[name], name)
}

func stateLabel(state string) string {
	return cmp.Or(map[string]string{admin.StateTakenDown: "taken down", admin.StateUsedUp: "used up", admin.StateHeld: "held for review"}[state], state)
}

func actionLabel(action string) string {
	return cmp.Or(map[string]string{
		"link.create": "Created", "link.import": "Imported", "link.edit": "Edited", "link.delete": "Deleted", "link.release": "Alias released",
		"link.restore": "Restored", "link.reclaim": "Taken back from an edge", "link.erase": "Statistics erased", "link.approve": "Approved", "link.hold": "Held for review", "link.takedown": "Taken down",
		"link.expire": "Deleted after its expiry", "link.block": "Stopped by a block", "link.unblock": "Unblocked", "link.move": "Moved",
		"link.expired": "Marked as expired", "link.usedUp": "Marked as used up",
	}[action], action)
}

func methodLabel(method string) string {
	return cmp.Or(map[string]string{admin.ByTOTP: "authenticator app", admin.BySSO: "single sign-on"}[method], method)
}

const shownTime = "2 Jan 2006, 15:04"

// changeText shows one side of the change of a field.
func changeText(name string, value any, zone *time.Location) string {
	text := valueText(value)
	if t, err := time.Parse(time.RFC3339, text); err == nil && strings.HasSuffix(name, "At") {
		return t.In(zone).Format(shownTime)
	}
	switch name {
	case "state":
		return stateLabel(text)
	case "password":
		return map[string]string{"another": "changed"}[text]
	}
	return text
}

// valueText shows any value of JSON.
func valueText(value any) string {
	switch value := value.(type) {
	case nil:
		return ""
	case string:
		return value
	case bool:
		return map[bool]string{true: "yes", false: "no"}[value]
	case []any:
		parts, separator := make([]string, len(value)), ", "
		for i, item := range value {
			if _, whole := item.(map[string]any); whole {
				separator = "\n"
			}
			parts[i] = valueText(item)
		}
		return strings.Join(parts, separator)
	case map[string]any:
		var parts []string
		if value["longUrl"] == nil { // a preview, or the look of a QR code
			for _, name := range slices.Sorted(maps.Keys(value)) {
				parts = append(parts, cmp.Or(map[string]string{"color": "colour"}[name], name)+": "+valueText(value[name]))
			}
			return strings.Join(parts, "\n")
		}
		for _, name := range []string{"name", "weight", "devices", "systems", "countries", "languages"} {
			if value[name] != nil {
				parts = append(parts, name+" "+valueText(value[name]))
			}
		}
		return strings.Join(parts, "; ") + ": " + valueText(value["longUrl"])
	}
	text, _ := json.Marshal(value) // a number, without an exponent
	return string(text)
}
