package core

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"atajo/internal/admin"
)

func codesOf(page admin.LinkPage) (codes string) {
	for _, l := range page.Items {
		codes += l.Code
	}
	return codes
}

// try is ask for a request that may be refused.
func try(t *testing.T, c *Core, key, method, path, body string, header ...string) *httptest.ResponseRecorder {
	request, reply := httptest.NewRequestWithContext(t.Context(), method, "/api/v1"+path, strings.NewReader(body)), httptest.NewRecorder()
	request.Header.Set("Authorization", "Bearer "+key)
	if header != nil {
		request.Header.Set(header[0], header[1])
	}
	c.handler(t.Context()).ServeHTTP(reply, request)
	return reply
}

func TestTheList(t *testing.T) {
	c := startAlone(t)
	ask(t, c, "POST", "/import", []byte("slug,longUrl,title,tags,clicks,createdAt\n"+
		"a,https://example.com/a,Café,Print,5,2020-01-01T12:00:00Z\nb,https://example.com/b,=1+1,print,9,2020-01-02T12:00:00Z\n"+
		"c,https://brand.example.org/c,,web,0,2020-01-03T12:00:00Z\n"))
	ask(t, c, "POST", "/domains", object{"name": "brand.example.org"})
	editor := decoded[admin.Key](t, ask(t, c, "POST", "/keys", object{"name": "Writer", "owner": "team"})).Secret
	if reply := try(t, c, editor, "POST", "/urls", `{"longUrl":"https://example.com/d","customAlias":"d","domain":"brand.example.org","tags":["own"]}`); reply.Code != http.StatusCreated {
		t.Fatal(reply.Body)
	}

	ask(t, c, "POST", "/domains", object{"name": "print.example.net"})
	ask(t, c, "PATCH", "/urls/b", object{"aliases": []string{"https://print.example.net/poster"}})

	for query, want := range map[string]string{
		"q=print.example.net": "b", "domain=print.example.net": "",
		"": "dcba", "sort=clicks": "badc", "sort=clicks&tag=PRINT": "ba", "q=cafe": "a", "createdBy=writer": "d", "from=2020-01-02&to=2020-01-03": "cb",
		"to=2020-01-01": "a", "to=2020-01-01&timeZone=Pacific/Kiritimati": "", "q=brand.example.org": "dc", "q=brand.example.org+own": "d", "q=https://brand.example.org/": "dc",
	} {
		var got string
		for cursor := new(""); cursor != nil; {
			page := decoded[admin.LinkPage](t, ask(t, c, "GET", "/urls?limit=1&"+query+"&cursor="+*cursor, nil))
			if got, cursor = got+codesOf(page), page.NextCursor; page.Total != uint64(len(want)) || !page.TotalIsExact || page.SortIsCut {
				t.Errorf("%s: a page is %+v, want a total of %d", query, page, len(want))
			}
		}
		if got != want {
			t.Errorf("%s lists %q, want %q", query, got, want)
		}
	}

	if file := string(ask(t, c, "GET", "/urls.csv?tag=print", nil)); strings.Count(file, "\n") != 3 || !strings.Contains(file, "'=1+1") {
		t.Errorf("the file is %q", file)
	}
	for key, want := range map[string]string{localKey: `[{"name":"own","links":1},{"name":"print","links":2}]`, editor: `[{"name":"own","links":1}]`} {
		if got := try(t, c, key, "GET", "/tags?limit=2", "").Body.String(); !strings.Contains(got, want) {
			t.Errorf("the tags are %s, want %s", got, want)
		}
	}

	read := try(t, c, localKey, "GET", "/urls/a", "").Header().Get("ETag")
	edited := try(t, c, localKey, "PATCH", "/urls/a", `{"title":"first"}`, "If-Match", `"0", `+read)
	for _, method := range []string{"PATCH", "DELETE"} {
		for _, stale := range []string{read, "nonsense"} {
			if reply := try(t, c, localKey, method, "/urls/a", `{"title":"second"}`, "If-Match", stale); reply.Code != http.StatusPreconditionFailed {
				t.Errorf("%s over another's edit: %d %s", method, reply.Code, reply.Body)
			}
		}
	}
	if reply := try(t, c, localKey, "DELETE", "/urls/a", "", "If-Match", edited.Header().Get("ETag")); edited.Code != http.StatusOK || reply.Code != http.StatusNoContent {
		t.Errorf("with the latest tag, an edit gives %d and a delete %d", edited.Code, reply.Code)
	}
}
