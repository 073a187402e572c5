package bench

import (
	"encoding/xml"
	"strings"
	"testing"
	"time"
)

func sampleResults() Results {
	r := Results{}
	for _, s := range []Sample{{Wall: 9 * time.Second, Requests: 1, Memory: 90e6}, {Wall: 3 * time.Second, Requests: 9, Memory: 81e6}, {Wall: time.Second, Requests: 5, Memory: 1e6}} {
		r.add(certManagerIssued, Slipway, s)
	}
	r.add(certManagerIssued, Floor, Sample{Wall: 2800 * time.Millisecond})
	r.add(certManagerIssued, Kubectl, Sample{Wall: 6 * time.Second})
	r.add(certManagerIssued, Helm, Sample{Wall: time.Second})
	r.add(certManagerIssued, Helm, Sample{Failed: true})
	r.add(distant300, Slipway, Sample{Wall: time.Second})
	r.add(distant300, Kubectl, Sample{Failed: true})
	r.add(unchanged3000, Slipway, Sample{Failed: true})
	return r
}

func TestTheReportShowsMediansAndNeverCountsAFailureAsFast(t *testing.T) {
	r := sampleResults()
	report := r.Table() + r.Verdicts()
	for _, want := range []string{
		`| cert-manager, to an issued certificate | 3.00 s, 5 req, 81 MB | 2.80 s, 0 req, 0 MB \* | 6.00 s, 0 req, 0 MB \* | failed | |`,
		"| 1.1 × Floor | 1.07 | met |",
		"| 80 MB | 81 | **missed** |",
		"| 0.2 × kubectl | nothing to compare with |",
		"| 40 requests | failed | **missed** |",
	} {
		if !strings.Contains(report, want) {
			t.Errorf("the report lacks %q:\n%s", want, report)
		}
	}
}

func TestTheChartsBarsAreToScale(t *testing.T) {
	var chart struct {
		Panels []struct {
			Bars []struct {
				Width float64 `xml:"width,attr"`
			} `xml:"rect"`
		} `xml:"g"`
	}
	if err := xml.Unmarshal([]byte(sampleResults().Chart()), &chart); err != nil {
		t.Fatal(err)
	}
	if len(chart.Panels) != 2 {
		t.Fatalf("got %d panels, want one for each case that kubectl ran", len(chart.Panels))
	}
	if bars := chart.Panels[0].Bars; bars[0].Width != longestBar/2 || bars[2].Width != longestBar || bars[3].Width != 0 {
		t.Errorf("got bars %v for 3 s, 2.8 s, 6 s and a failure", bars)
	}
}
