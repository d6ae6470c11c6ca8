//go:build integration

package tlstest

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"atajo/internal/admin"
	"atajo/internal/testkit/must"
	"atajo/internal/testkit/rig"
)

// startIssuing starts three cores, two edges and a responder. The edges share a
// port on two addresses, because a CA asks only one port.
func startIssuing(t *testing.T, challenge string, validity time.Duration) (*cluster, *pebble) {
	c := newCluster(t, 3, 2)
	responder, err := c.AddResponder()
	must.Do(t, err)
	ca := c.startPebble(responder.DNS, c.Edges[0].Visitor.Addr, validity)
	_, port, _ := net.SplitHostPort(c.Edges[0].Visitor.Addr)
	for i, edge := range c.Edges {
		ip := fmt.Sprintf("127.0.0.%d", i+1)
		edge.Visitor.Addr = net.JoinHostPort(ip, port)
		edge.Command.Args[slices.Index(edge.Command.Args, "--listen")+1] = edge.Visitor.Addr
		edge.Command = edge.Command.WithArgs("--public-ip", ip)
	}
	for _, core := range c.Cores {
		core.Command = core.Command.WithArgs(ca.flags...).WithArgs("--acme-challenge", challenge, "--publish", c.published(core))
	}
	must.Do(t, c.Start())
	createSale(t, c.Cores[0].Admin)
	ca.await(t, c.secure, home, time.Time{})
	return c, ca
}

func (c *cluster) published(core *rig.Node) string {
	return filepath.Join(c.Dir, "published-"+core.Name)
}

func TestIntegrationRenewalOutlivesTheLeader(t *testing.T) {
	t.Parallel()
	for challenge, validation := range map[string]string{"http": "http-01", "dns": "dns-01"} {
		t.Run(challenge, func(t *testing.T) {
			c, ca := startIssuing(t, challenge, 21*time.Second)
			if challenge == "dns" {
				ca.await(t, c.secure, "www."+home, time.Time{})
			}
			if byHTTP := strings.Contains(ca.Stdout(), "validate w/ HTTP"); byHTTP != (challenge == "http") {
				t.Fatalf("want %s:\n%s", validation, ca.Stdout())
			}

			// The leader dies with an order open, and so with its lock held.
			leader, err := c.Leader()
			must.Do(t, err)
			orders := ca.orders()
			addDomain(t, leader.Admin, "later.example")
			must.Do(t, ca.Await(func() error {
				if ca.orders() == orders {
					return errors.New("no new order")
				}
				return nil
			}))
			must.Do(t, leader.Kill())
			ca.await(t, c.secure, home, time.Now())
			ca.await(t, c.secure, "later.example", time.Time{})

			for _, core := range c.Cores {
				must.Do(t, core.Kill())
			}
			for i, edge := range c.Edges {
				_, err := ca.served(c.secure[i], home)
				must.Do(t, errors.Join(err, edge.Start(), edge.AwaitReady()))
				_, err = ca.served(c.secure[i], home)
				must.Do(t, err)
			}
		})
	}
}

func TestIntegrationEitherEdgeAnswersAChallenge(t *testing.T) {
	c, ca := startIssuing(t, "http", time.Hour)
	api := c.Cores[0].Admin
	for _, absent := range c.Edges {
		drain, name := "/api/v1/cluster/edges/"+absent.Name+"/drain", "without-"+absent.Name+".example"
		must.Do(t, rig.Until(func() error { return api.Call(http.MethodPost, drain, nil, nil) }))
		addDomain(t, api, name)
		ca.await(t, c.secure, name, time.Time{})
		must.Do(t, api.Call(http.MethodDelete, drain, nil, nil))
	}
}

func TestIntegrationServeGetsItsCertificateOnce(t *testing.T) {
	c := newCluster(t, 0, 0)
	dns := c.address()
	s := c.serve("--dns-listen", dns)
	ca := c.startPebble(dns, s.Visitor.Addr, quarter)
	s.Command = s.Command.WithArgs(ca.flags...)
	must.Do(t, c.Start())
	createSale(t, s.Admin)
	ca.await(t, c.secure, home, time.Time{})
	first, err := ca.served(c.secure[0], home)
	must.Do(t, err)

	must.Do(t, s.Stop())
	if strings.Contains(s.Stderr(), "cannot get a certificate") {
		t.Error("an attempt failed, which a CA counts against the name")
	}
	must.Do(t, c.Start())
	// Names are taken in order, so the last one's certificate shows that the others were looked at.
	addDomain(t, s.Admin, refused)
	addDomain(t, s.Admin, "z.example")
	ca.await(t, c.secure, "z.example", time.Time{})
	must.Contain(t, s.Stderr(), `"cannot get a certificate" name=`+refused)
	again, err := ca.served(c.secure[0], home)
	must.Do(t, err)
	if !again.Equal(first) {
		t.Error("a restart replaced a good certificate")
	}

	var domains struct {
		Items []struct{ CertificateExpiresAt time.Time }
	}
	must.Do(t, s.Admin.Call(http.MethodGet, "/api/v1/domains", nil, &domains))
	if len(domains.Items) != 3 || !domains.Items[0].CertificateExpiresAt.Equal(first.NotAfter) {
		t.Errorf("the domains are %v, want the first until %v", domains.Items, first.NotAfter)
	}
	dashboard, err := s.Admin.SignIn("UTC")
	must.Do(t, err)
	fleet, err := dashboard.Get("fleet")
	if must.Do(t, err); !strings.Contains(string(fleet.Body), home+"</strong><span>"+first.NotAfter.UTC().Format("2 Jan 2006, 15:04")) {
		t.Errorf("the fleet's page lacks the certificate that ends at %v", first.NotAfter)
	}

	must.Do(t, s.Admin.Call(http.MethodPost, "/api/v1/domains/"+home+"/renew", nil, nil))
	must.Do(t, ca.Await(func() error {
		renewed, err := ca.served(c.secure[0], home)
		if err == nil && slices.Equal(renewed.RawSubjectPublicKeyInfo, first.RawSubjectPublicKeyInfo) {
			err = errors.New("the old key is still served")
		}
		return err
	}))
	var trail admin.AuditPage
	must.Do(t, s.Admin.Call(http.MethodGet, "/api/v1/audit", nil, &trail))
	must.Contain(t, trail.Items[0].Action, "certificate.renew")
}

func TestIntegrationARemovedDomainsCertificateIsDeletedOnceItEnds(t *testing.T) {
	const gone = "gone.example"
	c := newCluster(t, 0, 0)
	dns := c.address()
	s := c.serve("--dns-listen", dns)
	ca := c.startPebble(dns, s.Visitor.Addr, 9*time.Second)
	s.Command = s.Command.WithArgs(ca.flags...)
	must.Do(t, c.Start())
	createSale(t, s.Admin)
	addDomain(t, s.Admin, gone)
	ca.await(t, c.secure, gone, time.Time{})
	must.Do(t, s.Admin.Call(http.MethodDelete, "/api/v1/domains/"+gone, nil, nil))

	// A leader looks when it begins to lead. The default domain's renewals tell the time.
	ca.await(t, c.secure, home, time.Now().Add(9*time.Second))
	must.Do(t, errors.Join(s.Stop(), c.Start()))
	must.Do(t, s.Await(func() error {
		if !strings.Contains(s.Stderr(), `"deleted an ended certificate" name=`+gone) {
			return errors.New("the certificate is not deleted")
		}
		return nil
	}))
	for line := range strings.Lines(s.Stderr()) { // that of its www name may go with it
		if strings.Contains(line, "deleted an ended certificate") && !strings.HasSuffix(line, gone+"\n") {
			t.Errorf("a domain's certificate went too: %s", line)
		}
	}
	addDomain(t, s.Admin, gone)
	ca.await(t, c.secure, gone, time.Time{})
}
