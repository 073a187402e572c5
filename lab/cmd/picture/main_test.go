package main

import (
	"encoding/xml"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestThePictureShowsTheEndOfTheRunAsText(t *testing.T) {
	output := "starting\n$ slipway apply\n" + strings.Repeat("step <a&b>\n", lastSteps+3) + "\n✓ applied\n\n-----BEGIN CERTIFICATE-----\n"
	var svg strings.Builder
	if err := run(strings.NewReader(output), &svg); err != nil {
		t.Fatal(err)
	}
	var picture struct {
		Lines []string `xml:"text"`
	}
	if err := xml.Unmarshal([]byte(svg.String()), &picture); err != nil {
		t.Fatal(err)
	}
	// The prompt and the tick are in elements of their own.
	want := " slipway apply\n       ⋮ 3 more lines\n" + strings.Repeat("step <a&b>\n", lastSteps) + " applied"
	if diff := cmp.Diff(want, strings.Join(picture.Lines, "\n")); diff != "" {
		t.Error(diff)
	}
}

func TestAFailedDemoIsNotDrawn(t *testing.T) {
	var svg strings.Builder
	if err := run(strings.NewReader("$ slipway apply\n✗ failed\n"), &svg); err == nil || svg.Len() > 0 {
		t.Errorf("got %v and %q", err, svg.String())
	}
}
