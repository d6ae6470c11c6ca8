package clickhouse

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"atajo/internal/clicks"
	"atajo/internal/testkit/must"
)

func TestAUserWhoMayNotAddColumnsGoesOnWithout(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		switch sql := string(body); {
		case strings.Contains(sql, "schema_version"):
			_, _ = io.WriteString(w, `{"data": [[1]], "rows": 1}`)
		case strings.Contains(sql, "rollup_rounds"):
			http.Error(w, "Code: 60. DB::Exception: Unknown table.", http.StatusNotFound)
		case strings.HasPrefix(sql, "ALTER"):
			http.Error(w, "Code: 497. DB::Exception: Not enough privileges.", http.StatusForbidden)
		case strings.Contains(sql, "utm_source"):
			http.Error(w, "Code: 47. DB::Exception: Unknown identifier.", http.StatusNotFound)
		default:
			_, _ = io.WriteString(w, `{"data": [[15, 0, "", 7, 0, 7, 0]], "rows": 1}`)
		}
	}))
	defer server.Close()
	store, err := Open(server.URL, "")
	must.Do(t, err)
	defer store.Close()
	if report, err := store.Report(t.Context(), nil, []clicks.Quarter{1, 2}); err != nil || report.Clicks != 7 {
		t.Errorf("got %+v, %v", report.Count, err)
	}
}
