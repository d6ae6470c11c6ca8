package screen

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"atajo/internal/testkit/fake"
)

const protobuf = "application/x-protobuf"

func eachService(t *testing.T, test func(*testing.T, *fake.Threats, Config)) {
	t.Run("SafeBrowsing", func(t *testing.T) {
		threats := fake.NewThreats(t)
		test(t, threats, Config{SafeBrowsingKey: fake.Key, ThreatAPI: threats.URL})
	})
	t.Run("SafeBrowsingJSON", func(t *testing.T) {
		threats := fake.NewThreats(t)
		threats.UseJSON()
		test(t, threats, Config{SafeBrowsingKey: fake.Key + "\n", ThreatAPI: threats.URL + "/"})
	})
	t.Run("WebRisk", func(t *testing.T) {
		threats := fake.NewThreats(t)
		test(t, threats, Config{WebRiskKey: fake.Key, ThreatAPI: threats.URL})
	})
}

func manyURLs(n int) []string {
	urls := make([]string, n)
	for i := range urls {
		urls[i] = fmt.Sprintf("https://site-%d.example/page", i)
	}
	return urls
}

func TestThreats(t *testing.T) {
	eachService(t, func(t *testing.T, threats *fake.Threats, c Config) {
		threats.List("evil.example/")
		threats.List("https://host.example/login?a=1&b=2", "UNWANTED_SOFTWARE", "SOCIAL_ENGINEERING")
		threats.List("host.example/files/")
		threats.List("odd.example/", "THREAT_TYPE_UNSPECIFIED")
		malware := Verdict{Threats: []string{"MALWARE"}}
		phishing := Verdict{Threats: []string{"SOCIAL_ENGINEERING", "UNWANTED_SOFTWARE"}}
		expect(t, mustNew(t, c), map[string]Verdict{
			"https://evil.example":                     malware,
			"http://www.evil.example/a/b?c":            malware,
			`HTTPS://%45vil.example:443\@good.example`: malware,
			"https://host.example/x/../files/a.exe":    malware,
			"https://host.example/login?a=1&b=2#top":   phishing,
			"https://host.example/login?a=1":           {},
			"https://good.example/evil.example/":       {},
			"https://odd.example/":                     {},
			"ftp://evil.example/":                      {},

			"https://host.example/files/a?" + strings.Repeat("&", 16_000): malware,
			"https://host.example/files/" + strings.Repeat("a", 16_000):   malware,
			"https://host.example/files/" + strings.Repeat("=/", 8_000):   malware,
			"https://good.example/" + strings.Repeat("a", 7_000):          {},
		})
	})
}

func TestWhatTheServiceIsSent(t *testing.T) {
	eachService(t, func(t *testing.T, threats *fake.Threats, c Config) {
		s := mustNew(t, c)
		s.Check(t.Context(), []string{"mailto:a@b.example", "tel:1"})
		s.Check(t.Context(), []string{"https://a.example/p?q#private", "https://A.example/p?q", "https://a.example/p?q"})
		requests := threats.Requests()
		if len(requests) != 1 {
			t.Fatalf("the requests are %+v", requests)
		}
		query := requests[0].Query
		sent := slices.Concat(query["urls"], query["uri"])
		if !slices.Equal(sent, []string{"https://a.example/p?q"}) || strings.Contains(query.Encode(), fake.Key) {
			t.Errorf("the query is %v", query)
		}
	})
}

func TestMoreURLsThanOneBurst(t *testing.T) {
	eachService(t, func(t *testing.T, threats *fake.Threats, c Config) {
		threats.List("site-234.example/")
		for i, v := range mustNew(t, c).Check(t.Context(), manyURLs(500)) {
			if v.Err != nil || (len(v.Threats) > 0) != (i == 234) {
				t.Fatalf("URL %d: %+v", i, v)
			}
		}
		// Six halvings find one URL among fifty.
		if n := len(threats.Requests()); c.SafeBrowsingKey != "" && n > 500/maxBatch+2*6 {
			t.Errorf("%d requests", n)
		}
	})
}

func expectFailure(t *testing.T, s *Screen, name string, want error) {
	t.Helper()
	for _, v := range s.Check(t.Context(), manyURLs(3)) {
		if v.Err == nil || want != nil && !errors.Is(v.Err, want) || v.Threats != nil {
			t.Fatalf("%s: %+v, want %v", name, v, want)
		}
		if text := v.Err.Error(); strings.Contains(text, fake.Key) || strings.Contains(text, ".example") {
			t.Fatalf("%s: the error gives away too much: %s", name, text)
		}
	}
}

func TestErrorStatuses(t *testing.T) {
	eachService(t, func(t *testing.T, threats *fake.Threats, c Config) {
		s := mustNew(t, c)
		for status, want := range map[int]error{400: nil, 403: errDenied, 404: nil, 429: errQuota, 500: nil, 503: nil} {
			threats.Fail(status)
			expectFailure(t, s, http.StatusText(status), want)
		}
		threats.Recover()
		expect(t, s, map[string]Verdict{manyURLs(1)[0]: {}})
	})
}

func TestASpentQuotaStopsTheRemainingRequests(t *testing.T) {
	eachService(t, func(t *testing.T, threats *fake.Threats, c Config) {
		threats.Fail(http.StatusTooManyRequests)
		for _, v := range mustNew(t, c).Check(t.Context(), manyURLs(2*requestsPerCall*maxBatch)) {
			if !errors.Is(v.Err, errQuota) {
				t.Fatalf("%+v", v)
			}
		}
		if n := len(threats.Requests()); n > requestsPerCall {
			t.Errorf("%d requests", n)
		}
	})
}

func TestGarbage(t *testing.T) {
	eachService(t, func(t *testing.T, threats *fake.Threats, c Config) {
		s := mustNew(t, c)
		for _, body := range []string{
			"", "null", "[]", "{", "{}{}", "<html>Sign in</html>", `{"error":{"code":500}}`, `{"threats":1,"threat":1}`,
		} {
			threats.Reply("application/json", body)
			expectFailure(t, s, body, errMalformed)
		}
		for _, body := range []string{"<html>Sign in</html>", "\x0a\x05\x0a", "\x08\x01", "\x0a\x03\x12\x01\x80"} {
			threats.Reply(protobuf, body)
			expectFailure(t, s, body, errMalformed)
		}
		threats.Reply("application/json", "{}"+strings.Repeat(" ", maxReply))
		expectFailure(t, s, "a long reply", errTooLarge)
	})
}

func TestEmptyResults(t *testing.T) {
	eachService(t, func(t *testing.T, threats *fake.Threats, c Config) {
		s, passed := mustNew(t, c), map[string]Verdict{"https://a.example": {}, "https://b.example": {}}
		for _, body := range []string{"{}", `{"threats":[],"threat":{}}`, `{"newField":1}`} {
			threats.Reply("application/json", body)
			expect(t, s, passed)
		}
		if c.SafeBrowsingKey != "" {
			threats.Reply(protobuf, "")
			expect(t, s, passed)
		}
	})
}

func TestSilence(t *testing.T) {
	eachService(t, func(t *testing.T, threats *fake.Threats, c Config) {
		threats.Hang()
		c.Timeout = brief
		expectFailure(t, mustNew(t, c), "silence", context.DeadlineExceeded)
	})
}

func TestBrokenServers(t *testing.T) {
	eachService(t, func(t *testing.T, threats *fake.Threats, c Config) {
		for name, handler := range map[string]http.HandlerFunc{
			"a redirect": func(w http.ResponseWriter, r *http.Request) {
				http.Redirect(w, r, threats.URL+r.RequestURI, http.StatusFound)
			},
			"a dropped connection": func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
			"a reply cut short": func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Content-Type", protobuf)
				w.Header().Set("Content-Length", "100")
			},
		} {
			server := httptest.NewServer(handler)
			t.Cleanup(server.Close)
			c.ThreatAPI = server.URL
			expectFailure(t, mustNew(t, c), name, nil)
		}
		if len(threats.Requests()) > 0 {
			t.Error("the key followed a redirect")
		}
	})
}

func TestSafeBrowsingAnswersAreCached(t *testing.T) {
	threats := fake.NewThreats(t)
	threats.List("evil.example/")
	threats.CacheFor(time.Hour)
	s := mustNew(t, Config{SafeBrowsingKey: fake.Key, ThreatAPI: threats.URL})
	want := map[string]Verdict{"https://evil.example": {Threats: []string{"MALWARE"}}, "https://good.example": {}}
	expect(t, s, want)
	threats.Fail(http.StatusInternalServerError)
	expect(t, s, want)
}

func TestCacheExpiresAndIsBounded(t *testing.T) {
	var c cache
	now := time.Now()
	for _, page := range manyURLs(maxCached + 1) {
		c.put(page, nil, now.Add(time.Minute))
	}
	c.put("last", nil, now.Add(time.Minute))
	_, fresh := c.get("last", now)
	_, stale := c.get("last", now.Add(time.Minute))
	if !fresh || stale || len(c.answers) > maxCached {
		t.Errorf("found fresh %v and stale %v, among %d answers", fresh, stale, len(c.answers))
	}
}
