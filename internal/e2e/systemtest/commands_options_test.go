package systemtest

import (
	"bytes"
	"image/png"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"atajo/internal/admin"
	"atajo/internal/link"
	"atajo/internal/routing"
	"atajo/internal/testkit/must"
	"atajo/internal/testkit/rig"
)

// prints runs a command beside the server, which must succeed, and returns its output.
func (s *server) prints(t *testing.T, args ...string) string {
	t.Helper()
	return succeeds(t, s.command(args...))
}

// printsJSON is prints with --json.
func printsJSON[T any](t *testing.T, s *server, args ...string) T {
	t.Helper()
	return parse[T](t, s.prints(t, append(args, "--json")...))
}

// remarks runs a command that must succeed and say some things on standard error. It
// returns standard output.
func remarks(t *testing.T, command rig.Command, mentions ...string) string {
	t.Helper()
	result, err := command.Run()
	must.Do(t, err)
	equal(t, "the exit status", result.Status, 0)
	must.Contain(t, result.Stderr, mentions...)
	return result.Stdout
}

// redirected returns a command with a redirection of the shell, such as "<file".
func redirected(command rig.Command, redirection string) rig.Command {
	return command.Under("sh", "-c", `exec "$0" "$@" `+redirection)
}

func TestCommandsSetAndClearEveryOption(t *testing.T) {
	t.Parallel()
	s := serve(t)
	const awkward = page + "?a=1,2&country=DE"
	options := func(alias string) []string {
		return []string{
			"--title", "Spring", "--tag", "a", "--tag", "b,c", "--owner", "ana", "--extra-alias", alias + ",1", "--extra-alias", alias + "2",
			"--starts-at", "2098-01-01T00:00:00Z", "--expires-at", "2099-01-01T02:00:00+02:00", "--expired-url", page + "/over",
			"--redirect-status", "307", "--cache-seconds", "60", "--no-forward-query", "--visitor-query-wins", "--disabled",
			"--password-file", writeFile(t, "password", "\ufeffopen sesame\r\n"),
			"--rule", "system=ios,android country=de " + awkward, "--rule", "language=pt " + page + "/pt",
			"--split", "70 " + awkward, "--split", "30 name=new " + page + "/b",
		}
	}
	optionsOf := func(l admin.Link) admin.Link {
		l.Code, l.ShortURL, l.Domain, l.CreatedAt, l.UpdatedAt, l.Change, l.Clicks = "", "", "", time.Time{}, nil, 0, nil
		return l
	}
	want := admin.Link{
		Options: link.Options{LongURL: page, Title: "Spring", Tags: []string{"a", "b", "c"}, Owner: "ana", StartsAt: link.TimeOf(time.Date(2098, 1, 1, 0, 0, 0, 0, time.UTC)), ExpiresAt: link.TimeOf(time.Date(2099, 1, 1, 0, 0, 0, 0, time.UTC)), ExpiredURL: page + "/over", RedirectStatus: 307, CacheSeconds: 60, VisitorQueryWins: true, Rules: []routing.Rule{
			{Systems: []string{"ios", "android"}, Countries: []string{"DE"}, URL: awkward}, {Languages: []string{"pt"}, URL: page + "/pt"},
		}, Split: []routing.Variant{{Name: "A", Weight: 70, URL: awkward}, {Name: "new", Weight: 30, URL: page + "/b"}}}, Workspace: "default", CreatedBy: "local", State: admin.StateDisabled, Aliases: []string{"x,1", "x2"}, Disabled: true, HasPassword: true,
	}
	made := printsJSON[admin.Link](t, s, append([]string{"shorten", page}, options("x")...)...)
	equal(t, "a new link", optionsOf(made), want)
	must.Contain(t, s.prints(t, "show", made.Code), "x,1", "ana", "Password", "60 seconds", page+"/over", "Starts",
		"system=ios,android country=DE "+awkward, "30 name=new "+page+"/b")
	must.Contain(t, s.prints(t, "list", "--owner", "ana"), made.ShortURL, "disabled")
	equal(t, "another owner's links", s.prints(t, "list", "--owner", "bo"), "")

	plain := printsJSON[admin.Link](t, s, "shorten", page)
	want.Aliases = []string{"y,1", "y2"}
	equal(t, "an edited link", optionsOf(printsJSON[admin.Link](t, s, append([]string{"edit", plain.Code}, options("y")...)...)), want)
	equal(t, "after another option's edit", optionsOf(printsJSON[admin.Link](t, s, "edit", plain.Code, "--title", "Spring")), want)

	cleared := printsJSON[admin.Link](t, s, "edit", made.Code,
		"--title=", "--tag=", "--owner=", "--extra-alias=", "--starts-at=", "--expires-in=", "--expired-url=", "--rule=", "--split=",
		"--redirect-status=302", "--cache-seconds=0", "--forward-query", "--no-visitor-query-wins", "--enabled", "--no-password")
	equal(t, "a cleared link", optionsOf(cleared), optionsOf(plain))
}

func TestCommandsTakeOptionsFromElsewhere(t *testing.T) {
	t.Parallel()
	s := serve(t)
	config := writeFile(t, "atajo.toml", `starts-at = 2020-01-01T00:00:00Z
expires-in = "30d"
rule = ["country=DE,AT https://example.com/de"]`)
	shorten := s.command("shorten", page, "--json", "--config", config, "--password-file", "-").WithEnv("ATAJO_OWNER=ana")
	l := parse[admin.Link](t, succeeds(t, redirected(shorten, "<"+writeFile(t, "password", "open sesame\n"))))
	equal(t, "the link", []any{l.StartsAt.Time().Year(), l.Rules[0].Countries, l.Owner, l.HasPassword}, []any{2020, []string{"DE", "AT"}, "ana", true})
	equal(t, "the lifetime", l.ExpiresAt.Time().Sub(l.CreatedAt).Round(time.Hour), 30*24*time.Hour)
	fails(t, s.command("edit", l.Code, "--config", config), "nothing to change")
}

func TestCommandsRefuseOptionsThatAreUnclear(t *testing.T) {
	t.Parallel()
	s := serve(t)
	for mention, flags := range map[string][]string{
		"--extra-alias":  {"--alias", "a", "--alias", "b"},
		"not both":       {"--expires-at", "2099-01-01", "--expires-in", "1d"},
		"30d":            {"--expires-in", "30"},
		"end it with":    {"--rule", "country=DE"},
		"macos":          {"--rule", "system=iphone " + page},
		"weight":         {"--split", "0 " + page, "--split", "1 " + page},
		"name a file":    {"--password-file", ""},
		"input is empty": {"--password-file", "-"},
		"one line":       {"--password-file", writeFile(t, "password", "one\ntwo\n")},
		"save it":        {"--password-file", writeFile(t, "password", "contrase\xf1a")},
		"too long":       {"--password-file", writeFile(t, "password", strings.Repeat("a", admin.MaxBody+1))},
		"UTF-8":          {"--tag", "a\xf1o"},
	} {
		fails(t, s.command("shorten", page).WithArgs(flags...), mention)
	}
	equal(t, "links", len(s.list(t, "").Items), 0)
}

func TestShortenCommandSaysThatItReused(t *testing.T) {
	t.Parallel()
	s := serve(t)
	first := s.prints(t, "shorten", page, "--reuse")
	equal(t, "the second", remarks(t, s.command("shorten", page, "--reuse"), "Reused"), first)
}

func TestRouteCommand(t *testing.T) {
	t.Parallel()
	s := serve(t)
	const iPhone = "Mozilla/5.0 (iPhone; CPU iPhone OS 17_5 like Mac OS X) AppleWebKit/605.1.15 (KHTML, like Gecko) Version/17.5 Mobile/15E148 Safari/604.1"
	s.prints(t, "shorten", page, "--alias", "app", "--expires-at", "2099-01-01",
		"--rule", "system=ios country=DE "+page+"/ios", "--rule", "language=pt "+page+"/pt", "--split", page+"/a", "--split", page+"/b")

	must.Contain(t, s.prints(t, "route", "app", "--user-agent", iPhone, "--country", "de"), page+"/ios", "rule 1", "302", "mobile")
	equal(t, "by language", printsJSON[admin.Route](t, s, "route", "app", "--language", "pt-BR,en").LongURL, page+"/pt")
	must.Contain(t, s.prints(t, "route", "app", "--ip", "192.0.2.1"), "variant")
	must.Contain(t, s.prints(t, "route", "app", "--at", "2099-06-01"), "404", "expired")
	fails(t, s.command("route", "app", "--ip", "nowhere"), "IP address")
	s.prints(t, "shorten", page, "--alias", "once", "--max-visits", "1")
	must.Contain(t, s.prints(t, "route", "once"), "one-time link")
	s.edit(t, "once", object{"password": "open sesame"})
	must.Contain(t, s.prints(t, "route", "once"), "password form")
}

func TestQRCommand(t *testing.T) {
	t.Parallel()
	s := serve(t)
	s.alias(t, "sale", page)
	saved := func(name string) []byte {
		b, err := os.ReadFile(filepath.Join(s.home, name))
		must.Do(t, err)
		return b
	}

	must.Contain(t, s.prints(t, "qr", "sale", "-o", "sale.PNG", "--size", "256"), "sale.PNG")
	image, err := png.DecodeConfig(bytes.NewReader(saved("sale.PNG")))
	must.Do(t, err)
	equal(t, "the width", image.Width, 256)
	equal(t, "standard output", s.prints(t, "qr", "sale", "--size", "256"), string(saved("sale.PNG")))
	equal(t, "JSON", printsJSON[object](t, s, "qr", "sale", "-o", "sale.svg"), object{"saved": "sale.svg"})

	fails(t, s.command("qr", "missing", "-o", "sale.svg"), "no link")
	must.Contain(t, string(saved("sale.svg")), "<svg")
	fails(t, s.command("qr", "sale", "-o", "sale.jpg"), ".png")
	fails(t, s.command("qr", "sale", "-o", "sale.png", "--format", "svg"), "does not fit")
	fails(t, s.command("qr", "sale", "--json"), "--output")
}

func TestDomainCommandsBrand(t *testing.T) {
	t.Parallel()
	s := serve(t)
	const old = "https://old.example/{slug}"
	utf16 := writeFile(t, "robots.txt", "\xff\xfe#\x00\xf1\x00\r\x00\n\x00")
	added := printsJSON[admin.Domain](t, s, "domains", "add", "go.example", "--root-url", page, "--not-found-url", old, "--robots-file", utf16)
	equal(t, "added", added, admin.Domain{Name: "go.example", RootURL: page, NotFoundURL: old, Robots: "#ñ\n"})
	must.Contain(t, s.prints(t, "domains"), page, old, "1 line")

	edited := printsJSON[admin.Domain](t, s, "domains", "edit", "go.example", "--root-url=", "--robots-file=")
	equal(t, "edited", edited, admin.Domain{Name: "go.example", NotFoundURL: old})
	fails(t, s.command("domains", "edit", "go.example").WithEnv("ATAJO_DOMAINS_ADD_ROOT_URL="+page), "nothing to change")
	fails(t, s.command("domains", "edit", "go.example", "--robots-file", "missing.txt"), "missing.txt")
}
