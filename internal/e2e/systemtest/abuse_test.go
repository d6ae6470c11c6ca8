package systemtest

import (
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"atajo/internal/admin"
	"atajo/internal/link"
	"atajo/internal/testkit/fake"
	"atajo/internal/testkit/must"
	"atajo/internal/testkit/rig"
)

const (
	blockRoute = "/api/v1/blocklist"
	badPage    = "https://www.bad.example/login"
)

func (s *server) rule(t *testing.T, code, decision string) admin.Link {
	t.Helper()
	return decode[admin.Link](t, s.call(t, http.MethodPost, rig.LinkPath(code)+"/review", admin.Ruling{Decision: decision}), http.StatusOK)
}

func (s *server) reviews(t *testing.T) []admin.Review {
	t.Helper()
	return decode[admin.ReviewPage](t, s.call(t, http.MethodGet, "/api/v1/reviews", nil), http.StatusOK).Items
}

// submit posts a form to the edge.
func (s *server) submit(t *testing.T, target string, form url.Values) rig.Reply {
	t.Helper()
	client := http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := client.PostForm("http://"+s.visitor.Addr+target, form)
	must.Do(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	must.Do(t, err)
	return rig.Reply{Status: response.StatusCode, Header: response.Header, Body: body}
}

func (s *server) awaitStatus(t *testing.T, target string, status int) {
	t.Helper()
	must.Do(t, s.Await(func() error {
		if got := s.visit(t, target).Status; got != status {
			return fmt.Errorf("%s answers %d, want %d", target, got, status)
		}
		return nil
	}))
}

// refusesEverySpelling expects bad.example, bücher.example and 192.0.2.1 to be blocked.
func (s *server) refusesEverySpelling(t *testing.T) {
	t.Helper()
	s.alias(t, "good", "https://notbad.example/bad.example?bad.example#bad.example")
	for _, spelling := range []string{
		"https://BAD.Example/", "https://bad.example./", "https://%62ad%2Eexample/", "https://ｂａｄ．ｅｘａｍｐｌｅ/", "https://bad。example/",
		`https://bad.example\@good.example/`, `https://bad.example\.good.example/`, "https://b\u00adad.example/", "a.b.bad.example:8443/x",
		"https://BÜCHER.example/", "https://xn--bcher-kva.example/", "http://3221225985/", "http://0xC0.0.2.1/", "http://[::ffff:c000:201]/",
	} {
		for field, value := range (object{
			"longUrl": spelling, "expiredUrl": spelling,
			"rules": []object{{"devices": []string{"mobile"}, "longUrl": spelling}}, "split": []object{{"longUrl": page}, {"longUrl": spelling}},
		}) {
			body := object{"longUrl": page}
			body[field] = value
			refused(t, s.call(t, http.MethodPost, urlsRoute, body), http.StatusUnprocessableEntity, "blocked").names(t, field)
			refused(t, s.call(t, http.MethodPatch, rig.LinkPath("good"), body), http.StatusUnprocessableEntity, "blocked").names(t, field)
			must.Contain(t, s.batch(t, []object{body})[0].Error.Detail, "blocked")
		}
	}
	refused(t, s.call(t, http.MethodPatch, domainRoute+"/localhost", object{"rootUrl": badPage}), http.StatusUnprocessableEntity, "blocked")
}

func TestBlockingAHostStopsItsLinksOldAndNew(t *testing.T) {
	t.Parallel()
	s := serve(t)
	codes, err := s.admin.Load(slices.Repeat([]admin.NewLink{{Options: link.Options{LongURL: badPage}}, {Options: link.Options{LongURL: page}}}, 1200))
	must.Do(t, err)
	s.flush(t)
	answers := func(bad int) {
		t.Helper()
		s.settle(t)
		must.Do(t, s.visitor.Sweep(codes, func(i int, reply rig.Reply) error {
			if want := []int{bad, http.StatusFound}[i%2]; reply.Status != want {
				return fmt.Errorf("got %d, want %d", reply.Status, want)
			}
			return nil
		}))
	}
	for host, want := range map[string]admin.BlockEffect{
		"https://Bad.Example./x": {Host: "bad.example", Links: 1200}, "bücher.example": {Host: "xn--bcher-kva.example"}, "192.0.2.1": {Host: "192.0.2.1"},
	} {
		equal(t, "blocking "+host, decode[admin.BlockEffect](t, s.call(t, http.MethodPost, blockRoute, object{"host": host}), http.StatusOK), want)
	}
	answers(http.StatusGone)
	equal(t, "the state", s.rule(t, codes[0], admin.Approve).State, admin.StateBlocked)
	equal(t, "the cause", s.audit(t, "code="+codes[2]).Items[0].Note, "bad.example")
	refused(t, s.call(t, http.MethodPost, blockRoute, object{"host": "com"}), http.StatusUnprocessableEntity, "*.")
	s.refusesEverySpelling(t)

	first := decode[admin.BlockPage](t, s.call(t, http.MethodGet, blockRoute+"?limit=2", nil), http.StatusOK)
	rest := decode[admin.BlockPage](t, s.call(t, http.MethodGet, blockRoute+"?cursor="+*first.NextCursor, nil), http.StatusOK)
	equal(t, "the pages", []any{len(first.Items), rest.Items[0].Host}, []any{2, "xn--bcher-kva.example"})

	equal(t, "unblocked", decode[admin.BlockEffect](t, s.call(t, http.MethodDelete, blockRoute+"/bad.example", nil), http.StatusOK).Links, 1200)
	answers(http.StatusFound)
}

func TestTheBlocklistFileIsFollowed(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "hosts")
	write := func(text string) { must.Do(t, os.WriteFile(file, []byte(text), 0o600)) }
	fails(t, newServer(t).serveCommand("--blocklist", file), file)
	write("# nothing yet\n")
	s := serve(t, "--blocklist", file)
	s.alias(t, "old", badPage)
	s.alias(t, "mended", badPage)

	write("127.0.0.1 localhost\r\n0.0.0.0 bad.example\r\nbücher.example # books\r\n192.0.2.1\r\n")
	s.awaitStatus(t, "/old", http.StatusGone)
	s.awaitStatus(t, "/mended", http.StatusGone)
	s.refusesEverySpelling(t)
	equal(t, "after a new title", s.edit(t, "mended", object{"title": "x"}).State, admin.StateBlocked)
	s.edit(t, "mended", object{"longUrl": page})
	s.awaitStatus(t, "/mended", http.StatusFound)

	write("<html>502 Bad Gateway</html>\n")
	s.awaitLog(t, "the last good one stays")
	refused(t, s.call(t, http.MethodPost, urlsRoute, object{"longUrl": badPage}), http.StatusUnprocessableEntity, "blocked")

	s.crash(t)
	hasStatus(t, s.visit(t, "/old"), http.StatusGone)
	write("other.example\n")
	s.awaitStatus(t, "/old", http.StatusFound)
}

func TestAReportReachesTheQueueAndATakedownTheVisitor(t *testing.T) {
	t.Parallel()
	s := serve(t)
	owner := s.as(t, admin.NewKey{Name: "owner"})
	l := owner.create(t, admin.NewLink{Options: link.Options{LongURL: badPage}, Aliases: []string{"prize"}})
	hasStatus(t, s.submit(t, "/.report", url.Values{"link": {"prize"}, "reason": {"asks for <b>my</b>\r\nbank's PIN"}}), http.StatusOK)
	queue := s.reviews(t)
	if len(queue) != 1 || queue[0].Link.Code != l.Code || queue[0].Latest[0].Reason != "asks for <b>my</b> bank's PIN" {
		t.Fatalf("the queue is %+v", queue)
	}
	s.redirects(t, "/prize", badPage)
	s.awaitMetric(t, "atajo_core_reported_links", 1)

	owner.edit(t, l.Code, object{"title": "Nothing to see"})
	equal(t, "edited since", s.reviews(t)[0].EditedSince, true)
	stale := admin.Ruling{Decision: admin.Approve, Change: queue[0].Link.Change}
	refused(t, s.call(t, http.MethodPost, rig.LinkPath("prize")+"/review", stale), http.StatusConflict).names(t, "change")
	refused(t, s.call(t, http.MethodPost, rig.LinkPath(s.visitor.Addr+"/Prize.")+"/review", stale), http.StatusNotFound, l.ShortURL)

	s.rule(t, "prize", admin.TakeDown)
	equal(t, "the state after its owner's edit", owner.edit(t, l.Code, object{"longUrl": page}).State, admin.StateTakenDown)
	owner.remove(t, l.Code)
	s.settle(t)
	for _, target := range []string{"/" + l.Code, "/prize", "/prize+"} {
		hasStatus(t, s.visit(t, target), http.StatusGone)
	}
	equal(t, "the queue", len(s.reviews(t)), 0)
}

func TestOffensiveSlugsAreRefusedUnlessAllowed(t *testing.T) {
	t.Parallel()
	strict := serve(t)
	for field, value := range (object{"customAlias": "oh-sh1t", "aliases": []string{"oh/SHIT"}}) {
		refused(t, strict.call(t, http.MethodPost, urlsRoute, object{"longUrl": page, field: value}), http.StatusUnprocessableEntity, "--allow-offensive-slugs")
	}
	strict.alias(t, "scunthorpe", page)
	serve(t, "--allow-offensive-slugs").alias(t, "oh-sh1t", page)
}

// screened starts a server that asks stand-ins about its destinations.
func screened(t *testing.T, key string, flags ...string) (*server, *fake.Threats, *fake.DNS) {
	t.Helper()
	s, threats, resolver := newServer(t), fake.NewThreats(t), fake.NewDNS(t)
	resolver.Add("example.com", "192.0.2.1")
	resolver.Add("www.bad.example", "192.0.2.2")
	flags = append(flags, "--check-dns", "--check-resolver", resolver.Addr, "--threat-api", threats.URL)
	s.launch(t, s.serveCommand(flags...).WithEnv("ATAJO_ADMIN_KEY="+adminKey, key+"="+fake.Key))
	s.awaitReady(t)
	return s, threats, resolver
}

func TestAListedDestinationIsHeldForReview(t *testing.T) {
	t.Parallel()
	for _, key := range []string{"ATAJO_SAFE_BROWSING_KEY", "ATAJO_WEB_RISK_KEY"} {
		s, threats, _ := screened(t, key, "--check-timeout", "1m")
		threats.List(badPage, "SOCIAL_ENGINEERING")
		items := s.batch(t, []object{{"longUrl": page, "customAlias": "fine"}, {"longUrl": "https://typo.example/"}, {"longUrl": badPage, "customAlias": "held"}})
		equal(t, "the states", []string{items[0].State, items[2].State}, []string{admin.StateActive, admin.StateHeld})
		must.Contain(t, items[1].Error.Detail, "typo.example", "no address")
		must.Contain(t, s.reviews(t)[0].Reasons[0], "www.bad.example", "SOCIAL_ENGINEERING")
		warning := s.visit(t, "/held")
		hasStatus(t, warning, http.StatusOK)
		must.Contain(t, string(warning.Body), badPage, "Advisory provided by Google", "/advisory")

		s.rule(t, "held", admin.Approve)
		equal(t, "after a new title", s.edit(t, "held", object{"title": "Reviewed", "longUrl": badPage}).State, admin.StateActive)
		s.awaitStatus(t, "/held", http.StatusFound)
		equal(t, "after a new rule", s.edit(t, "fine", object{"rules": []object{{"countries": []string{"DE"}, "longUrl": badPage}}}).State, admin.StateHeld)
		s.neverStored(t, fake.Key)
	}
}

func TestTheOperatorChoosesWhatAnUnansweredCheckMeans(t *testing.T) {
	t.Parallel()
	for choice, want := range map[string]string{"allow": admin.StateActive, "hold": admin.StateHeld, "refuse": ""} {
		s, threats, _ := screened(t, "ATAJO_WEB_RISK_KEY", "--check-failure", choice, "--check-timeout", "50ms")
		threats.Hang()
		if reply := s.call(t, http.MethodPost, urlsRoute, object{"longUrl": page}); want == "" {
			refused(t, reply, http.StatusServiceUnavailable, "could not be checked").names(t, "longUrl")
		} else {
			equal(t, choice, decode[admin.Link](t, reply, http.StatusCreated).State, want)
		}
		s.awaitLog(t, "gave no answer")
	}
}

func TestABlockStopsADomainsOwnDestinations(t *testing.T) {
	t.Parallel()
	list := filepath.Join(t.TempDir(), "hosts")
	must.Do(t, os.WriteFile(list, []byte("# none\n"), 0o600))
	s := serve(t, "--base-url", "https://go.example", "--blocklist", list)
	s.prints(t, "domains", "edit", "go.example", "--root-url", "https://www.root.example/", "--not-found-url", "https://old.example/{slug}")
	s.prints(t, "blocklist", "add", "root.example", "--note", "hijacked")
	s.awaitStatus(t, "/", http.StatusGone)
	s.redirects(t, "/unknown", "https://old.example/unknown")
	must.Do(t, os.WriteFile(list, []byte("old.example\n"), 0o600))
	s.awaitStatus(t, "/unknown", http.StatusNotFound)

	s.prints(t, "blocklist", "add", "root.example")
	must.Contain(t, s.prints(t, "blocklist"), "hijacked")
	s.prints(t, "blocklist", "remove", "root.example")
	s.awaitStatus(t, "/", http.StatusFound)
}
