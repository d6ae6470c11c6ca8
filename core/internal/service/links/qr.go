package links

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"atajo/core/internal/service"
	"atajo/core/internal/service/present"
	"atajo/core/internal/state"
	"atajo/internal/link"
	"atajo/internal/qr"
)

// QR returns the short URL of a code, which may be a further alias of its link, and the style to draw it in.
func (s *Service) QR(ctx context.Context, principal service.Principal, domain, code string) (shortURL string, style qr.Style, err error) {
	if err := principal.Require(service.Read); err != nil {
		return "", style, err
	}
	l, address, err := s.db.Find(ctx, principal, domain, code)
	if err != nil {
		return "", style, err
	}
	if style.Color, style.Background = l.QR.Color, l.QR.Background; l.QR.Logo != "" {
		if style.Logo, err = s.db.Image(ctx, l.QR.Logo); errors.Is(err, state.ErrNoImage) { // a reclaimed link's is lost
			err = nil
		}
	}
	return link.MarkScan(present.ShortURL(s.db.Head(), address), s.db.Store.Level()), style, err
}

func (v *Validator) cleanQR(ctx context.Context, principal service.Principal, q *link.QR) (err error) {
	var backgroundErr error
	q.Color, err = qr.CleanColor(q.Color)
	q.Background, backgroundErr = qr.CleanColor(q.Background)
	if err := cmp.Or(err, backgroundErr, qr.Style{Color: q.Color, Background: q.Background}.Check()); err != nil {
		return service.Invalid("qr", "%w", err)
	}
	if q.Logo = strings.TrimSpace(q.Logo); q.Logo != "" {
		q.Logo, err = v.CleanLogo(ctx, principal, q.Logo)
	}
	return err
}
