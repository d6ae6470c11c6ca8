package systemtest

import (
	"bytes"
	"image"
	"image/png"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"atajo/internal/admin"
	"atajo/internal/link"
	"atajo/internal/testkit/must"
)

func TestPreviewFromDestinationToErasure(t *testing.T) {
	t.Parallel()
	var picture bytes.Buffer
	must.Do(t, png.Encode(&picture, image.NewGray(image.Rect(0, 0, 40, 20))))
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/a.png" {
			_, _ = w.Write(picture.Bytes())
			return
		}
		_, _ = w.Write([]byte(`<title>"Sale" &lt;b></title><meta property="og:image" content="a.png">`))
	}))
	defer site.Close()
	const slack = "User-Agent: Slackbot-LinkExpanding 1.0 (+https://api.slack.com/robots)"
	s := serve(t, "--allow-fetch", "127.0.0.1/32")
	s.alias(t, "sale", site.URL)
	s.redirects(t, "/sale", site.URL, slack)
	preview := printsJSON[admin.Link](t, s, "preview", "sale", "--fill", "--description", "Ours").Preview
	s.create(t, admin.NewLink{CustomAlias: "locked", Password: "open sesame", Options: link.Options{LongURL: site.URL, Preview: preview}})
	s.create(t, admin.NewLink{CustomAlias: "once", Options: link.Options{LongURL: site.URL, MaxVisits: 1, Preview: preview}})
	s.settle(t)

	s.redirects(t, "/sale", site.URL, "User-Agent: curl/8.5.0")
	must.Contain(t, string(s.visit(t, "/sale+").Body), "Ours", `src="/.image/sale`)
	for _, slug := range []string{"sale", "locked", "once"} {
		card := string(s.visit(t, "/"+slug, slack).Body)
		must.Contain(t, card, `og:title" content="&#34;Sale&#34; &lt;b&gt;"`, "/.image/"+slug+"?v="+preview.Image)
		if slug != "sale" {
			lacks(t, card, site.URL)
		}
	}
	served := s.visit(t, "/.image/sale+")
	equal(t, "the image's type", served.Header.Get("Content-Type"), "image/png")
	file := filepath.Join(t.TempDir(), "a.png")
	must.Do(t, os.WriteFile(file, picture.Bytes(), 0o600))
	equal(t, "an upload of the same image", printsJSON[admin.Link](t, s, "preview", "sale", "--image", file).Preview, preview)
	fails(t, s.command("preview", "sale", "--image", writeFile(t, "notes.txt", "words")), "notes.txt: the image is not")
	must.Contain(t, s.signIn(t).read("links/sale/history"), "description: Ours", "image: "+preview.Image, `title: "Sale" <b>`)

	exported := string(s.call(t, http.MethodGet, "/api/v1/export", nil).Body)
	for i, slug := range []string{"sale", "locked", "once"} {
		hasStatus(t, s.call(t, http.MethodPost, urlsRoute+"/"+slug+"/erase", nil), http.StatusAccepted)
		hasStatus(t, s.call(t, http.MethodGet, "/api/v1/images/"+preview.Image, nil), []int{200, 200, 404}[i])
	}
	s.settle(t)
	hasStatus(t, s.visit(t, "/.image/sale"), http.StatusNotFound)

	other := serve(t)
	hasStatus(t, other.call(t, http.MethodPost, "/api/v1/import", exported), http.StatusOK)
	imported := printsJSON[admin.LinkPage](t, other, "list").Items[0].Preview
	equal(t, "the imported image", other.call(t, http.MethodGet, "/api/v1/images/"+imported.Image, nil).Body, served.Body)
	refused(t, other.call(t, http.MethodPost, "/api/v1/previews", object{"url": site.URL}), http.StatusUnprocessableEntity, "--allow-fetch")
}
