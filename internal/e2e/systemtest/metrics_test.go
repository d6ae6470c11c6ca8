package systemtest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/miekg/dns"

	"atajo/internal/admin"
	"atajo/internal/link"
	"atajo/internal/sys/certs/certstest"
	"atajo/internal/testkit/must"
	"atajo/internal/testkit/rig"
)

// monitored starts every role with every metric, and returns the port without a key.
func monitored(t *testing.T, flags ...string) (s *server, monitor rig.Admin, responder string) {
	s, monitor, responder = newServer(t), rig.Admin{Addr: address(t)}, address(t)
	s.start(t, append(flags, "--metrics-listen", monitor.Addr, "--dns-listen", responder, "--base-url", "http://s.example", "--region", "eu", "--public-ip", "127.0.0.1")...)
	must.Do(t, s.Await(monitor.Ready))
	return s, monitor, responder
}

func (s *server) awaitMetric(t *testing.T, name string, want float64) {
	t.Helper()
	must.Do(t, s.Await(func() error {
		got, err := s.admin.Metric(name)
		if err == nil && got != want {
			err = fmt.Errorf("%s is %v, want %v", name, got, want)
		}
		return err
	}))
}

func ask(t *testing.T, responder, name string) *dns.Msg {
	t.Helper()
	reply, _, err := (&dns.Client{Timeout: rig.Patience}).Exchange(new(dns.Msg).SetQuestion(name, dns.TypeA), responder)
	must.Do(t, err)
	return reply
}

func TestMetricsFollowWhatHappens(t *testing.T) {
	t.Parallel()
	s, _, responder := monitored(t, "--redirect-limit", "3", "--trusted-proxy", "127.0.0.1")
	s.alias(t, "sale", page)
	hasStatus(t, s.call(t, http.MethodPost, urlsRoute, admin.NewLink{Options: link.Options{LongURL: page}, CustomAlias: "sale", ReuseExisting: true}), http.StatusOK)
	hasStatus(t, s.call(t, http.MethodPost, urlsRoute, object{"longUrl": "javascript:1"}), http.StatusUnprocessableEntity)
	limited := *s
	limited.admin.Key = decode[admin.Key](t, s.call(t, http.MethodPost, "/api/v1/keys", object{"name": "ci", "createsPerHour": 1}), http.StatusCreated).Secret
	limited.alias(t, "first", page)
	hasStatus(t, limited.call(t, http.MethodPost, urlsRoute, object{"longUrl": page}), http.StatusTooManyRequests)
	for range 5 {
		s.visit(t, "/sale", "X-Forwarded-For: 194.25.0.1")
	}
	s.misses(t, "/nothing")
	s.awaitMetric(t, `atajo_dns_edges{health="healthy",region="eu"}`, 1)
	ask(t, responder, "s.example.")
	ask(t, responder, "other.example.")

	for name, want := range map[string]float64{
		`atajo_edge_answers_total{status="302"}`: 3, `atajo_edge_answers_total{status="429"}`: 2, `atajo_edge_answers_total{status="404"}`: 1,
		`atajo_edge_answers_total{status="503"}`: 0, "atajo_edge_redirect_seconds_count": 1, "atajo_edge_links": 2, "atajo_edge_feed_lag_changes": 0,
		"atajo_edge_clicks_total": 3, `atajo_edge_clicks_dropped_total{place="queue"}`: 0, `atajo_edge_clicks_waiting{place="core"}`: 0,
		`atajo_core_creates_total{outcome="made"}`: 2, `atajo_core_creates_total{outcome="reused"}`: 1, `atajo_core_creates_total{outcome="refused"}`: 1,
		`atajo_core_creates_total{outcome="limited"}`: 1, `atajo_core_creates_total{outcome="failed"}`: 0,
		`atajo_core_api_answers_total{status="201"}`: 3, `atajo_core_api_answers_total{status="422"}`: 1, `atajo_core_api_answers_total{status="503"}`: 0,
		"atajo_core_api_answer_seconds_count": 6, "atajo_core_reported_links": 0,
		"atajo_core_raft_leader": 1, "atajo_core_raft_quorum": 1, `atajo_core_raft_members{state="voter"}`: 1, `atajo_core_edges{state="live"}`: 1,
		`atajo_dns_answers_total{region="eu"}`: 1, `atajo_dns_replies_total{code="NOERROR"}`: 1, `atajo_dns_replies_total{code="REFUSED"}`: 1,
	} {
		s.awaitMetric(t, name, want)
	}
}

func TestEveryMetricThatIsNamedExists(t *testing.T) {
	t.Parallel()
	cert, key := certstest.New(t, "s.example").Write(t)
	s, monitor := newServer(t), rig.Admin{Addr: address(t)}
	s.launch(t, s.serveCommand("--metrics-listen", monitor.Addr, "--dns-listen", address(t), "--tls-listen", address(t),
		"--tls-cert", cert, "--tls-key", key, "--api-tls-cert", cert, "--api-tls-key", key, "--backup-to", t.TempDir()))
	var scraped string
	must.Do(t, s.Await(func() error {
		reply, err := monitor.Do(http.MethodGet, "/metrics", nil)
		if scraped = string(reply.Body); err != nil {
			return err
		}
		return holds(scraped, "atajo_dns_edges{")
	}))

	selector, label := regexp.MustCompile(`\b((?:atajo|process|go)_\w+)(\{[^}]*\})?`), regexp.MustCompile(`(\w+)!?=\\?"([\w]+)\\?"`)
	var documented string
	for _, path := range []string{"deploy/prometheus/alerts.yml", "deploy/grafana/atajo.json", "docs/metrics.md"} {
		text, err := os.ReadFile("../../../" + path)
		must.Do(t, err)
		documented = string(text)
		named := selector.FindAllStringSubmatch(documented, -1)
		if len(named) < 15 {
			t.Errorf("%s names only %q", path, named)
		}
		for _, match := range named {
			samples := strings.Join(regexp.MustCompile(`(?m)^`+match[1]+`(_count)?[ {].*`).FindAllString(scraped, -1), "\n")
			if samples == "" {
				t.Errorf("%s names %s", path, match[1])
			}
			for _, pair := range label.FindAllStringSubmatch(match[2], -1) {
				if pair[2] != "archive" { // this server has none
					must.Contain(t, samples, fmt.Sprintf("%s=%q", pair[1], pair[2]))
				}
			}
		}
	}
	for _, match := range regexp.MustCompile(`# TYPE (atajo_\w+)`).FindAllStringSubmatch(scraped, -1) {
		must.Contain(t, documented, "`"+match[1]+"`")
	}
}

func TestSettingsReload(t *testing.T) {
	t.Parallel()
	file := writeFile(t, "atajo.toml", "redirect-limit = 1\n")
	rewrite := func(content string) { must.Do(t, os.WriteFile(file, []byte(content), 0o600)) }
	s, _, _ := monitored(t, "--config", file, "--log-format", "json", "--trusted-proxy", "127.0.0.1", "--dns-rate-limit", "7")
	s.alias(t, "sale", page)
	const visitor = "X-Forwarded-For: 194.25.0.1"
	s.redirects(t, "/sale", page, visitor)
	hasStatus(t, s.visit(t, "/sale", visitor), http.StatusTooManyRequests)

	rewrite("\ufeffredirect-limit = 0\r\npin = [\"DE=eu\"]\r\nanonymous = true\r\ndns-rate-limit = 9\r\n")
	must.Do(t, s.HangUp()) // out of habit
	s.awaitLog(t, `"setting":"redirect-limit","value":0`)
	s.redirects(t, "/sale", page, visitor)
	s.awaitMetric(t, `atajo_dns_edges{health="healthy",region="eu"}`, 1)
	must.Contain(t, succeeds(t, s.command("cluster", "explain", "194.25.0.1")), "pinned")
	must.Contain(t, s.Stderr(), `only at the next start","setting":"anonymous"`)
	lacks(t, s.Stderr(), "dns-rate-limit") // the flag beats the file

	for content, complaint := range map[string]string{"redirect-limit = 1\npin = [": "line 2", `redirect-limit = 0` + "\n" + `pin = ["Germany=eu"]`: "Germany=eu"} {
		rewrite(content)
		s.awaitLog(t, complaint)
		s.redirects(t, "/sale", page, visitor)
		s.redirects(t, "/sale", page, visitor)
		must.Contain(t, succeeds(t, s.command("cluster", "explain", "194.25.0.1")), "pinned")
	}
	for line := range strings.Lines(s.Stderr()) {
		if !json.Valid([]byte(line)) {
			t.Errorf("the log has %q", line)
		}
	}
}

func TestAScannerIsSlowedAndACrowdBehindItsAddressIsNot(t *testing.T) {
	t.Parallel()
	s, _, _ := monitored(t, "--trusted-proxy", "127.0.0.1")
	s.alias(t, "sale", page)
	for _, step := range []struct {
		path          string
		times, status int
	}{
		{"/favicon.ico", 1100, http.StatusNotFound}, {"/no%00link", 999, http.StatusNotFound}, {"/nothing", 1, http.StatusNotFound},
		{"/nothing", 2, http.StatusTooManyRequests}, {"/sale", 1500, http.StatusFound}, {"/SALE", 1, http.StatusFound},
	} {
		for range step.times {
			hasStatus(t, s.visit(t, step.path, "X-Forwarded-For: 194.25.0.1"), step.status)
		}
	}
	s.awaitMetric(t, `atajo_edge_limited_total{limit="misses"}`, 2)
	s.awaitMetric(t, `atajo_edge_limited_total{limit="visits"}`, 0)
	s.awaitLog(t, "limit=misses network=194.25.0.0/24")
}
