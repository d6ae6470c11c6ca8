package visit

import (
	"bytes"
	_ "embed"
	"html/template"

	"atajo/internal/destination"
)

//go:embed page.html
var pageSource string

type pages struct {
	template    *template.Template
	notFound    []byte
	unavailable []byte
}

type page struct {
	Title, Text string
	URL         template.URL
}

func newPages() pages {
	p := pages{template: template.Must(template.New("page").Parse(pageSource))}
	p.notFound = p.render(page{Title: "Link not found", Text: "This link does not exist or is no longer active. Check the address for a typing mistake."})
	p.unavailable = p.render(page{Title: "Link unavailable", Text: "This link cannot be opened right now. Try again in a moment."})
	return p
}

func (p pages) preview(longURL []byte) []byte {
	text := "This short link opens:"
	if host, ok := destination.Host(string(longURL)); ok {
		text = "This short link leads to a page on " + host + ":"
	}
	// The template knows only a few safe schemes. The core has checked this one.
	return p.render(page{Title: "Where this link goes", Text: text, URL: template.URL(longURL)})
}

func (p pages) render(content page) []byte {
	var b bytes.Buffer
	_ = p.template.Execute(&b, content) // neither these fields nor a buffer can fail
	return b.Bytes()
}
