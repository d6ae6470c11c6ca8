package cli

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"

	"atajo/internal/admin"
)

type routeCommand struct {
	linkArgument
	UserAgent string `env:"ATAJO_ROUTE_USER_AGENT" placeholder:"TEXT" help:"The visitor's User-Agent, which tells the device and system."`
	Language  string `env:"ATAJO_ROUTE_LANGUAGE" placeholder:"TAGS" help:"The visitor's Accept-Language, such as de or pt-BR,en."`
	IP        string `env:"ATAJO_ROUTE_IP" placeholder:"IP" help:"The visitor's address, which tells the country and, with the user agent, the variant."`
	Country   string `env:"ATAJO_ROUTE_COUNTRY" placeholder:"CODE" help:"The visitor's country, such as DE, whatever the address."`
	At        moment `env:"ATAJO_ROUTE_AT" placeholder:"TIME" help:"When the visit happens (default: now)."`
	clientFlags
}

func (r *routeCommand) Run(ctx context.Context, c console) error {
	visitor := url.Values{
		"userAgent": {r.UserAgent}, "language": {r.Language}, "ip": {r.IP}, "country": {r.Country}, "at": {string(r.At)},
	}
	return printReply(ctx, c, r.clientFlags, http.MethodGet, r.path("/route", visitor), nil, func(w io.Writer, route admin.Route) {
		field(w, "Destination", route.LongURL)
		field(w, "Chosen by", chooser(route))
		field(w, "Answer", answer(route))
		field(w, "State", stateName(route.State))
		field(w, "Device", route.Device)
		field(w, "System", route.System)
		field(w, "Country", route.Country)
	})
}

func chooser(route admin.Route) string {
	switch {
	case route.Rule != 0:
		return "rule " + strconv.Itoa(route.Rule)
	case route.Variant != "":
		return "the split, as variant " + route.Variant
	}
	return ""
}

func answer(route admin.Route) string {
	switch {
	case route.Status != http.StatusOK:
		return fmt.Sprintf("%d %s", route.Status, http.StatusText(route.Status))
	case route.State == admin.StateHeld:
		return "the warning page"
	case route.HasPassword:
		return "the password form"
	}
	return "the page of a one-time link, with its button"
}
