package destination

import (
	"errors"
	"strconv"
)

// Reasons to refuse a destination. Users read them after the name of the field.
var (
	ErrEmpty    = errors.New("is empty")
	ErrTooLong  = errors.New("is too long")
	ErrControl  = errors.New("holds a control character")
	ErrNotURL   = errors.New("is not a URL; give a full address, such as https://example.com/page")
	ErrScheme   = errors.New("has a scheme that is not allowed")
	ErrSlashes  = errors.New(`needs "//" and then the host after its scheme, as in https://example.com/page`)
	ErrUserInfo = errors.New(`holds a user name or password; remove it and the "@" before the host`)
	ErrHost     = errors.New("has an invalid host")
	ErrPort     = errors.New("has an invalid port")
)

// Reasons to refuse one of the operator's schemes.
var (
	ErrSchemeName   = errors.New(`is not a scheme name, which is a letter and then letters, digits, "+", "-" or "."`)
	ErrSchemeUnsafe = errors.New("cannot be allowed, because it runs code or opens content on the visitor's device")
)

// excerpt quotes enough of the input to recognize it in an error.
func excerpt(s string) string {
	const most = 64
	if len(s) > most {
		return strconv.Quote(s[:most]) + "..."
	}
	return strconv.Quote(s)
}
