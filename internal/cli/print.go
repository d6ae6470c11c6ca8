package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"atajo/internal/admin"
)

// print writes a result as JSON or, with tabs between its columns, for people.
func (c console) print(asJSON bool, result any, forPeople func(io.Writer)) error {
	if asJSON {
		encoder := json.NewEncoder(c.out)
		encoder.SetIndent("", "  ")
		encoder.SetEscapeHTML(false)
		return encoder.Encode(result)
	}
	table := tabwriter.NewWriter(c.out, 0, 0, 2, ' ', 0)
	forPeople(table)
	return table.Flush()
}

// plain keeps text from steering the terminal or reordering its line.
func plain(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) {
			return unicode.ReplacementChar
		}
		return r
	}, text)
}

func printLinks(w io.Writer, links []admin.Link) {
	const widest = 100
	if len(links) > 0 {
		fmt.Fprintln(w, "SHORT URL\tCREATED\tSTATE\tDESTINATION")
	}
	for _, l := range links {
		if len(l.LongURL) > widest {
			l.LongURL = l.LongURL[:widest-1] + "…"
		}
		fmt.Fprintf(w, "%s\t%s\t%s\t%s\n", plain(l.ShortURL), l.CreatedAt.Local().Format("2006-01-02 15:04"), linkState(l), plain(l.LongURL))
	}
}

func printLink(w io.Writer, l admin.Link) {
	row := func(name, value string) {
		if value != "" {
			fmt.Fprintf(w, "%s\t%s\n", name, plain(value))
		}
	}
	row("Short URL", l.ShortURL)
	row("Destination", l.LongURL)
	row("Title", l.Title)
	row("Tags", strings.Join(l.Tags, ", "))
	row("State", linkState(l))
	if l.ForwardQuery {
		row("Redirect", fmt.Sprintf("%d, with the visitor's query", l.RedirectStatus))
	} else {
		row("Redirect", fmt.Sprintf("%d, without the visitor's query", l.RedirectStatus))
	}
	row("Created", l.CreatedAt.Local().Format(time.RFC3339))
	if l.ExpiresAt != nil {
		row("Expires", l.ExpiresAt.Local().Format(time.RFC3339))
	}
}

func linkState(l admin.Link) string {
	switch {
	case l.Disabled:
		return "disabled"
	case l.ExpiresAt != nil && l.ExpiresAt.Before(time.Now()):
		return "expired"
	}
	return "active"
}
