package reports

import (
	"context"
	"crypto/sha256"
	"errors"
	"regexp"
	"strings"
	"unicode"

	"atajo/core/internal/service"
	"atajo/core/internal/service/present"
	"atajo/core/internal/state"
	"atajo/internal/admin"
	"atajo/internal/clickid"
)

const maxExternalID = 255

var currencyCode = regexp.MustCompile(`^[A-Za-z]{3}$`)

// Convert counts a lead or a sale for the click that led to it, and reports whether it was counted before.
func (s *Service) Convert(ctx context.Context, principal service.Principal, asked admin.NewConversion) (shown admin.Conversion, repeated bool, err error) {
	if err := principal.Require(service.Write); err != nil {
		return shown, false, err
	}
	if err := s.db.RequireLevel(ctx, 2); err != nil {
		return shown, false, err
	}
	c, err := cleanConversion(asked)
	if err != nil {
		return shown, false, err
	}
	click, err := clickid.New(s.db.Head().CodeKey).Parse(asked.ClickID)
	if errors.Is(err, clickid.ErrForeign) {
		return shown, false, state.ErrNoClick
	} else if err != nil {
		return shown, false, service.Invalid("clickId", "%w", err)
	}
	hash := sha256.Sum256([]byte(asked.ClickID))
	c.Subject, c.Click, c.ClickedAt, c.Kind.Rule, c.Kind.Variant = click.Subject, [16]byte(hash[:]), click.Time, click.Rule, click.Variant
	c.Uncounted = click.Uncounted
	result, err := s.db.ProposeAs(ctx, principal, state.Command{Convert: &c})
	if err != nil {
		return shown, false, err
	}
	return present.Conversion(s.db.Head(), result.Outcomes[0].Link, result.Conversion), result.Outcomes[0].Reused, nil
}

func cleanConversion(asked admin.NewConversion) (c state.Conversion, err error) {
	c.ExternalID, c.Kind.Currency = asked.ExternalID, strings.ToUpper(asked.Currency)
	if c.Kind.Event, err = service.CleanName("event", asked.Event); err != nil {
		return c, err
	}
	var exact bool
	switch c.Amount, exact = asked.Amount.Parse(); {
	case strings.TrimSpace(c.ExternalID) == "" || len(c.ExternalID) > maxExternalID || strings.ContainsFunc(c.ExternalID, unicode.IsControl):
		return c, service.Invalid("externalId", "must be your own ID for the conversion, such as an order's number, in 1 to %d bytes without control characters", maxExternalID)
	case asked.Amount == "" && asked.Currency == "":
	case !exact:
		return c, service.Invalid("amount", "must be a decimal such as 49.90, not negative, with at most 14 digits before the point and 4 after; a lead has neither amount nor currency")
	case !currencyCode.MatchString(asked.Currency):
		return c, service.Invalid("currency", "must be that of the amount, in three letters such as EUR")
	}
	return c, nil
}
