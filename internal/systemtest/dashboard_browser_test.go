//go:build integration

package systemtest

import (
	"net/http"
	"net/http/httptest"
	"os"
	"testing"

	"atajo/internal/admin"
	"atajo/internal/tour"
)

func TestIntegrationDashboardInABrowser(t *testing.T) {
	site := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer site.Close()
	script, err := os.ReadFile("testdata/dashboard.mjs")
	must(t, err)
	s := serve(t)
	reader := s.as(t, admin.NewKey{Name: "reader", Role: admin.RoleReadOnly}).admin.Key
	must(t, tour.Run(string(script), s.admin, "SITE="+site.URL, "READER="+reader))
	if links := s.list(t, "").Items; len(links) != 1 || links[0].Rules[0].URL != site.URL+"/british?utm_source=a+b" {
		t.Errorf("the links are %+v", links)
	}
}

func TestIntegrationEveryPageIsAccessible(t *testing.T) {
	c, err := tour.NewCluster(atajo, t.TempDir())
	must(t, err)
	defer func() { must(t, c.Close()) }()
	must(t, c.Start())
	must(t, tour.Run(tour.Pages, c.Cores[1].Admin, "STATE=empty"))
	must(t, tour.Fill(t.Context(), c))
	for _, half := range []string{"^[a-k]", "^[l-z]"} { // each well within the rig's patience
		must(t, tour.Run(tour.Pages, c.Cores[0].Admin, "STATE=full", "ONLY="+half))
	}
}
