package server

import (
	"net/netip"
	"testing"

	"github.com/miekg/dns"
)

func TestErrorCodes(t *testing.T) {
	s := newServer(t, newWorld(t), 0)
	subnets := func(values ...string) func(*dns.Msg) {
		return func(q *dns.Msg) {
			for _, value := range values {
				q.IsEdns0().Option = append(q.IsEdns0().Option, &dns.EDNS0_LOCAL{Code: dns.EDNS0SUBNET, Data: []byte(value)})
			}
		}
	}
	for name, c := range map[string]struct {
		change func(*dns.Msg)
		rcode  int
	}{
		"DO":              {func(q *dns.Msg) { q.IsEdns0().SetDo() }, 0},
		"unknown flag":    {func(q *dns.Msg) { q.IsEdns0().SetZ(0x80) }, 0},
		"unknown option":  {func(q *dns.Msg) { q.IsEdns0().Option = []dns.EDNS0{&dns.EDNS0_LOCAL{Code: 100}} }, 0},
		"version 1":       {func(q *dns.Msg) { q.IsEdns0().SetVersion(1) }, dns.RcodeBadVers},
		"two OPTs":        {func(q *dns.Msg) { q.SetEdns0(512, false) }, dns.RcodeFormatError},
		"named OPT":       {func(q *dns.Msg) { q.IsEdns0().Hdr.Name = "a." }, dns.RcodeFormatError},
		"no question":     {func(q *dns.Msg) { q.Question = nil }, dns.RcodeFormatError},
		"two questions":   {func(q *dns.Msg) { q.Question = append(q.Question, q.Question[0]) }, dns.RcodeFormatError},
		"update":          {func(q *dns.Msg) { q.Opcode = dns.OpcodeUpdate }, dns.RcodeNotImplemented},
		"class CH":        {func(q *dns.Msg) { q.Question[0].Qclass = dns.ClassCHAOS }, dns.RcodeRefused},
		"stray bits":      {subnets("\x00\x01\x17\x00\x0a\x00\x01"), dns.RcodeFormatError},
		"unknown family":  {subnets("\x00\x03\x08\x00\x0a"), dns.RcodeFormatError},
		"prefix too long": {subnets("\x00\x01\x21\x00\x0a\x00\x00\x00"), dns.RcodeFormatError},
		"short address":   {subnets("\x00\x01\x18\x00\x0a"), dns.RcodeFormatError},
		"long address":    {subnets("\x00\x01\x08\x00\x0a\x00"), dns.RcodeFormatError},
		"two subnets":     {subnets("\x00\x01\x08\x00\x0a", "\x00\x01\x08\x00\x0a"), dns.RcodeFormatError},
	} {
		q := query("s.example. A").SetEdns0(4096, false)
		c.change(q)
		r := ask(t, s, q, germany, true)
		opt := r.IsEdns0()
		if r.Rcode != c.rcode || (len(r.Answer) > 0) != (c.rcode == 0) || opt == nil || opt.Version() != 0 || opt.Z() != 0 ||
			len(opt.Option) > 0 || opt.UDPSize() != maxUDP || opt.Do() != q.IsEdns0().Do() {
			t.Errorf("%s: want the code %d, got\n%s", name, c.rcode, r)
		}
	}
}

func TestClientSubnet(t *testing.T) {
	w := newWorld(t)
	s := newServer(t, w, 0)
	scope := func(address string) int { return w.Locate(netip.MustParseAddr(address)).Scope }
	const a = "s.example. 30 IN A 192.0.2."
	for _, c := range []struct {
		question, subnet, answer string
		scope                    int
	}{
		{"s.example. A", brazil + "/24", a + "1", scope(brazil)},
		{"s.example. A", japan + "/24", a + "3", scope(japan)},
		{"s.example. A", "2001:200::/56", a + "3", scope("2001:200::")},
		{"s.example. A", "::ffff:" + japan + "/120", a + "3", 96 + scope(japan)},
		{"s.example. A", nowhere + "/24", a + "1\n" + a + "2\n" + a + "3", scope(nowhere)},
		{"s.example. A", "10.0.0.0/24", a + "2", scope("10.0.0.0")},
		{"s.example. A", "0.0.0.0/0", a + "2", 0},
		{"mail.s.example. A", japan + "/24", "mail.s.example. 3600 IN A 192.0.2.25", 0},
		{"no.s.example. A", japan + "/24", "", 0},
	} {
		q := withSubnet(query(c.question), c.subnet)
		r := ask(t, s, q, "::ffff:"+germany, true)
		want := q.IsEdns0().Option[0].(*dns.EDNS0_SUBNET)
		want.SourceScope = uint8(c.scope)
		if options := r.IsEdns0().Option; zoneText(r.Answer) != c.answer || len(options) != 1 || options[0].String() != want.String() {
			t.Errorf("%+v: got\n%s", c, r)
		}
	}
}
