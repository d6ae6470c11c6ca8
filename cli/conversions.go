package cli

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"

	"atajo/internal/admin"
)

type convertCommand struct {
	ClickID    string `arg:"" help:"The value of atajo_id that the destination got."`
	Event      string `arg:"" help:"What happened, such as lead or sale."`
	ExternalID string `arg:"" help:"Your own ID for it. A repeat counts once."`
	Amount     string `env:"ATAJO_CONVERT_AMOUNT" placeholder:"DECIMAL" help:"Of a sale, such as 49.90, and not in cents."`
	Currency   string `env:"ATAJO_CONVERT_CURRENCY" placeholder:"CODE" help:"Of the amount, such as EUR."`
	clientFlags
}

func (v *convertCommand) Run(ctx context.Context, c console) error {
	asked := admin.NewConversion{ClickID: v.ClickID, Event: v.Event, ExternalID: v.ExternalID, Amount: admin.Amount(v.Amount), Currency: v.Currency}
	response, err := v.send(ctx, http.MethodPost, "/conversions", asked)
	if err != nil {
		return err
	}
	var counted admin.Conversion
	if err := readReply(response, &counted); err != nil {
		return err
	}
	if response.StatusCode == http.StatusOK {
		c.note("This was posted before, and counts once.")
	}
	return c.print(v.JSON, counted, func(w io.Writer) {
		row(w, "EVENT", "EXTERNAL ID", "AMOUNT", "LINK")
		row(w, counted.Event, counted.ExternalID, strings.TrimSpace(counted.Amount+" "+counted.Currency), counted.ShortURL)
	})
}

func printConversions(w io.Writer, c *admin.Conversions) {
	if c == nil {
		return
	}
	fmt.Fprintf(w, "Converted: %s\n", yieldText(c.Yield, true))
	for _, l := range c.Lists() {
		for _, y := range l.List {
			fmt.Fprintf(w, "  %s %s: %s\n", l.Name, plain(y.Name), yieldText(y, l.Name != "event"))
		}
	}
	if c.Verdict != nil {
		fmt.Fprintln(w, plain(c.Verdict.String()))
	}
}

func yieldText(y admin.Yield, withRate bool) string {
	parts := []string{count(y.Conversions, "conversion")}
	if withRate {
		parts[0] += " from " + y.Percent() + " of " + count(y.Clicks, "click")
	}
	for _, sum := range y.Revenue {
		parts = append(parts, sum.String())
	}
	return strings.Join(parts, ", ")
}
