package event

// Contents are what a revision holds, or what a bundle's sources render to.
type Contents struct {
	Bundle string
	// Revision is 0 for what was only rendered.
	Revision int
	// Objects are as they are declared, without Slipway's label and annotation. Hooks are Helm's, with the tests.
	Objects, Hooks []Document
	Charts         []ChartContents
	Warnings       []Cause
}

// A Document is one object, and where it was declared.
type Document struct {
	// File and Line say where it is declared.
	File string `json:"file,omitempty"`
	Line int    `json:"line,omitempty"`
	// Object is its manifest.
	Object map[string]any `json:"object"`
	// Masked is true if a secret value in it was replaced.
	Masked bool `json:"masked,omitempty"`
}

// ChartContents are the values and the notes of one chart.
type ChartContents struct {
	Chart
	// Values are those that the user gave.
	Values map[string]any `json:"values"`
	// Masked is true if a secret value among them was replaced.
	Masked bool `json:"masked,omitempty"`
	// Notes is the rendered NOTES.txt.
	Notes string `json:"notes,omitempty"`
}
