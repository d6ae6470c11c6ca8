package steer

import (
	"fmt"
	"math/rand/v2"
	"net/netip"
	"strings"
	"testing"

	"atajo/internal/geoip"
)

func builtin(tb testing.TB) *geoip.DB {
	db, err := geoip.Builtin()
	if err != nil {
		tb.Fatal(err)
	}
	return db
}

func TestPins(t *testing.T) {
	pins, err := ParsePins([]string{"10.1.0.0/16=narrow", "10.0.0.9/8 = wide", "br=country", "200.160.2.0/24=subnet", "::ffff:172.16.0.0/108=mapped"})
	if err != nil {
		t.Fatal(err)
	}
	db := builtin(t)
	for address, want := range map[string]string{
		"10.1.2.3": "narrow", "10.2.0.0": "wide", "200.160.3.1": "country", "200.160.2.1": "subnet", "172.17.0.1": "mapped", "133.11.0.1": "",
	} {
		if got := pins.Locate(db, netip.MustParseAddr(address)).Region; got != want {
			t.Errorf("%s is pinned to %q, want %q", address, got, want)
		}
	}
	for _, text := range []string{"", "BR", "BR=", "BRA=eu", "UK=eu", "10.0.0.1=eu", "10.0.0.0/33=eu"} {
		if _, err := ParsePins([]string{text}); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}

// within returns a random address that shares its first bits with another.
func within(random *rand.Rand, address netip.Addr, bits int) netip.Addr {
	b := address.AsSlice()
	for i := bits; i < address.BitLen(); i++ {
		b[i/8] ^= byte(random.IntN(2)) << (7 - i%8)
	}
	address, _ = netip.AddrFromSlice(b)
	return address
}

func TestEveryAddressInAScopeIsTheSameClient(t *testing.T) {
	db, random := builtin(t), rand.New(rand.NewPCG(1, 2))
	for i := range 3000 {
		base := netip.MustParseAddr([]string{"200.160.2.3", "10.0.0.1", "2001:200::1", "2002:850b::1"}[i%4])
		near := func() netip.Addr { return within(random, base, random.IntN(base.BitLen())) }
		texts := []string{"BR=country"}
		for n := range random.IntN(5) {
			texts = append(texts, fmt.Sprintf("%s/%d=r%d", near(), random.IntN(base.BitLen()+1), n))
		}
		pins, err := ParsePins(texts)
		if err != nil {
			t.Fatal(err)
		}
		address := near()
		client := pins.Locate(db, address)
		for range 20 {
			other := within(random, address, client.Scope+random.IntN(2)*random.IntN(base.BitLen()))
			if got := pins.Locate(db, other); got.Place != client.Place || got.Region != client.Region {
				t.Fatalf("with %q, %s is %+v but %s is %+v", texts, address, client, other, got)
			}
		}
	}
}

func FuzzPins(f *testing.F) {
	f.Add("10.0.0.0/8=eu,BR=us,2001:db8::/32=x,::ffff:10.0.0.0/104=y", []byte{10, 0, 0, 1})
	f.Add("::/0=all", make([]byte, 16))
	db := builtin(f)
	f.Fuzz(func(t *testing.T, text string, ip []byte) {
		pins, err := ParsePins(strings.Split(text, ","))
		address, ok := netip.AddrFromSlice(ip)
		if err != nil || !ok {
			return
		}
		client := pins.Locate(db, address.Unmap())
		scope, err := address.Unmap().Prefix(client.Scope)
		if err != nil || pins.Locate(db, scope.Addr()).Region != client.Region {
			t.Fatalf("%+v is not true of all %s: %v", client, scope, err)
		}
	})
}
