package screen

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
)

const (
	webRiskBase = "https://webrisk.googleapis.com/"
	webRiskPath = "v1/uris:search"
)

// webRiskTypes returns the lists to search. They are those that Safe Browsing has
// too, so that either service gives a link the same verdict.
func webRiskTypes() []string {
	return []string{"MALWARE", "SOCIAL_ENGINEERING", "UNWANTED_SOFTWARE"}
}

// webRisk checks pages with uris.search of Web Risk v1, which takes one at a time.
type webRisk struct {
	search *method
}

type webRiskResult struct {
	Threat struct {
		ThreatTypes []string `json:"threatTypes"`
	} `json:"threat"`
}

func newWebRisk(base, key string) (*webRisk, error) {
	search, err := newMethod(cmp.Or(base, webRiskBase), webRiskPath, key)
	return &webRisk{search: search}, err
}

func (w *webRisk) check(ctx context.Context, pages []string) []Verdict {
	verdicts := make([]Verdict, len(pages))
	r := &round{method: w.search}
	r.requests.each(ctx, len(pages), func(i int) {
		answer, err := r.get(ctx, url.Values{"uri": {pages[i]}, "threatTypes": webRiskTypes()})
		if err == nil {
			verdicts[i].Threats, err = parseWebRisk(answer)
		}
		if err != nil {
			verdicts[i].Err = fmt.Errorf("asking Web Risk: %w", err)
		}
	})
	return verdicts
}

func parseWebRisk(r reply) ([]string, error) {
	var result webRiskResult
	if err := decodeJSON(r.body, &result); err != nil {
		return nil, err
	}
	return knownTypes(result.Threat.ThreatTypes, webRiskTypes()), nil
}
