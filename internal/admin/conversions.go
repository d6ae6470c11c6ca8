package admin

import (
	"encoding/json"
	"fmt"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"
)

// NewConversion tells of a lead or a sale.
type NewConversion struct {
	ClickID    string `json:"clickId" doc:"The value of atajo_id that the destination got"`
	Event      string `json:"event" doc:"What happened, such as lead or sale; at most 64 characters" example:"sale"`
	ExternalID string `json:"externalId" doc:"Your own ID for it, of at most 255 bytes. A repeat counts once" example:"order-1001"`
	Amount     Amount `json:"amount,omitempty" doc:"Of a sale, in whole units of its currency and not in cents: 49.90 euros are 49.90, not 4990. A number or a string, with at most 4 decimals"`
	Currency   string `json:"currency,omitempty" doc:"Of the amount: an ISO 4217 code" example:"EUR"`
}

// Conversion is a lead or a sale, and the click that led to it.
type Conversion struct {
	Event      string    `json:"event"`
	ExternalID string    `json:"externalId"`
	Amount     string    `json:"amount,omitempty" doc:"An exact decimal, in whole units of the currency" example:"49.90"`
	Currency   string    `json:"currency,omitempty"`
	CreatedAt  time.Time `json:"createdAt"`
	ClickedAt  time.Time `json:"clickedAt"`
	Code       string    `json:"code"`
	Domain     string    `json:"domain"`
	ShortURL   string    `json:"shortUrl"`
	Rule       int       `json:"rule,omitempty" doc:"The number of the rule that took the click"`
	Variant    string    `json:"variant,omitempty"`
}

// Amount is a decimal as it was written, in a JSON number or string, so that it never passes through a float.
type Amount string

// Schema implements [huma.SchemaProvider].
func (Amount) Schema(huma.Registry) *huma.Schema {
	return &huma.Schema{OneOf: []*huma.Schema{{Type: huma.TypeString}, {Type: huma.TypeNumber}}}
}

// UnmarshalJSON leaves it to Parse to refuse what is no decimal.
func (a *Amount) UnmarshalJSON(b []byte) error {
	if b[0] == '"' || string(b) == "null" {
		return json.Unmarshal(b, (*string)(a))
	}
	*a = Amount(b)
	return nil
}

const decimals = 4

var decimal = regexp.MustCompile(`^(\d{1,14})(?:\.(\d{1,4})0*)?$`)

// Parse returns the amount in ten-thousandths.
func (a Amount) Parse() (n uint64, ok bool) {
	parts := decimal.FindStringSubmatch(string(a))
	if parts == nil {
		return 0, false
	}
	n, err := strconv.ParseUint(parts[1]+(parts[2] + "0000")[:decimals], 10, 64)
	return n, err == nil
}

// FormatAmount writes ten-thousandths as a decimal with two places, or more if it has them.
func FormatAmount(n *big.Int) string {
	digits := fmt.Sprintf("%0*d", decimals+1, n)
	whole, fraction := digits[:len(digits)-decimals], digits[len(digits)-decimals:]
	return whole + "." + fraction[:2] + strings.TrimRight(fraction[2:], "0")
}

// Money is a sum in one currency.
type Money struct {
	Amount   string `json:"amount" doc:"An exact decimal, in whole units of the currency" example:"49.90"`
	Currency string `json:"currency"`
}

// Grouped returns the amount with commas between its thousands.
func (m Money) Grouped() string {
	text := m.Amount
	for i := strings.IndexByte(text, '.') - 3; i > 0; i -= 3 {
		text = text[:i] + "," + text[i:]
	}
	return text
}

func (m Money) String() string { return m.Grouped() + " " + m.Currency }

// Yield is what some clicks have led to.
type Yield struct {
	Name            string  `json:"name,omitempty" doc:"Of an event, a rule or a variant"`
	Conversions     uint64  `json:"conversions"`
	Revenue         []Money `json:"revenue" nullable:"false" doc:"One sum for each currency"`
	Clicks          uint64  `json:"clicks,omitempty" doc:"Not for an event, like the next two"`
	ConvertedClicks uint64  `json:"convertedClicks,omitempty" doc:"Those with at least one conversion"`
	Rate            float64 `json:"rate,omitempty" doc:"convertedClicks over clicks, from 0 to 1; 0 if absent"`
}

// Percent returns the rate for people.
func (y Yield) Percent() string { return fmt.Sprintf("%.1f%%", 100*y.Rate) }

// Conversions is what the clicks of a report have led to, also after its end.
type Conversions struct {
	Yield
	Events   []Yield       `json:"events" nullable:"false"`
	Rules    []Yield       `json:"rules,omitempty" doc:"In the report on one link, like the next two"`
	Variants []Yield       `json:"variants,omitempty"`
	Verdict  *SplitVerdict `json:"verdict,omitempty" doc:"With two variants or more"`
}

// Yields is one of the lists of some conversions.
type Yields struct {
	Name string // of one of its items
	List []Yield
}

// Lists returns those that are not empty.
func (c *Conversions) Lists() (lists []Yields) {
	for _, l := range []Yields{{"event", c.Events}, {"rule", c.Rules}, {"variant", c.Variants}} {
		if len(l.List) > 0 {
			lists = append(lists, l)
		}
	}
	return lists
}

// SplitVerdict says whether the variant with the best rate is ahead by more than chance.
type SplitVerdict struct {
	Leader      string  `json:"leader"`
	Significant bool    `json:"significant" doc:"False if the difference is too small to trust"`
	PValue      float64 `json:"pValue" doc:"Of a two-proportion z-test against the closest variant, with Bonferroni's correction; 1 while the counts are too low"`
}

func (v SplitVerdict) String() string {
	if !v.Significant {
		return "The difference between the variants is too small to trust."
	}
	return fmt.Sprintf("Variant %s converts best, by more than chance explains (p ≤ %.3f).", v.Leader, max(v.PValue, 0.001))
}

// addTo gives a report's table five more columns, and rows that fill them.
func (c *Conversions) addTo(rows [][]string) [][]string {
	if c == nil {
		return rows
	}
	rows[0] = append(rows[0], "conversions", "convertedClicks", "rate", "revenue", "currency")
	for i := 1; i < len(rows); i++ {
		rows[i] = append(rows[i], "", "", "", "", "")
	}
	for _, l := range append([]Yields{{"total", []Yield{c.Yield}}}, c.Lists()...) {
		for _, y := range l.List {
			row := []string{l.Name + " conversions", y.Name, "", "", "", number(y.Conversions), "", "", "", ""}
			if l.Name != "event" {
				row[2], row[6], row[7] = number(y.Clicks), number(y.ConvertedClicks), strconv.FormatFloat(y.Rate, 'f', 4, 64)
			}
			rows = append(rows, row)
			for _, m := range y.Revenue {
				rows = append(rows, []string{l.Name + " revenue", y.Name, "", "", "", "", "", "", m.Amount, m.Currency})
			}
		}
	}
	if c.Verdict != nil {
		rows = append(rows, []string{"verdict", c.Verdict.String(), "", "", "", "", "", "", "", ""})
	}
	return rows
}
