package edge

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"

	"atajo/internal/geoip"
	"atajo/internal/trust"
	"atajo/internal/wire"
)

const maxPublicIPs = 8

// Site is how an edge appears in DNS. Without PublicIPs it does not.
type Site struct {
	PublicIPs []netip.Addr
	Location  string // "LATITUDE,LONGITUDE"
	Region    string // the edges of a region are answered together, and pins name it
	Weight    uint16 // its share within its location; 1 if zero
	HealthURL string // /.health at the first public address and the listener's port if empty
}

// listing checks a site, and returns nil for one that is not to be in DNS.
func (s Site) listing(listener net.Listener, http3 bool) (*wire.Site, error) {
	if len(s.PublicIPs) == 0 {
		if s.Location+s.Region+s.HealthURL != "" {
			return nil, errors.New("an edge needs a public IP address to be in DNS, where its location, region and health URL count")
		}
		return nil, nil
	}
	site := &wire.Site{Location: s.Location, Region: s.Region, Weight: max(s.Weight, 1), HTTP3: http3}
	for _, ip := range s.PublicIPs {
		if !ip.IsValid() || ip.IsUnspecified() || ip.IsMulticast() || ip.Zone() != "" || len(site.IPs) == maxPublicIPs {
			return nil, fmt.Errorf("%s cannot be a public address; give up to %d that visitors can reach", ip, maxPublicIPs)
		}
		site.IPs = append(site.IPs, ip.Unmap())
	}
	if _, err := geoip.ParsePoint(s.Location); s.Location != "" && err != nil {
		return nil, fmt.Errorf("the location %w", err)
	}
	if err := trust.CheckName(s.Region); s.Region != "" && err != nil {
		return nil, fmt.Errorf("the region: %w", err)
	}
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	site.HealthURL = cmp.Or(s.HealthURL, "http://"+net.JoinHostPort(site.IPs[0].String(), port)+wire.PathHealth)
	if u, err := url.Parse(site.HealthURL); err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" {
		return nil, fmt.Errorf("the health URL %q is not an http or https URL", s.HealthURL)
	}
	return site, nil
}
