package plan

import (
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/manifest"
)

// fewNames is how many names a message lists.
const fewNames = 10

// Object names an object for the user, with where it is or was declared.
func (p *Planner) Object(id manifest.ID) event.Object {
	var origin manifest.Origin
	if item := p.byID[id]; item != nil {
		origin = item.Origin
	} else if record := p.records[id]; record != nil {
		origin = record.Origin
	}
	return event.Object{Group: id.Group, Kind: id.Kind, Namespace: id.Namespace, Name: id.Name, File: origin.File, Line: origin.Line}
}

// cause makes a sentence of an object and a predicate.
func (p *Planner) cause(name string, id manifest.ID, predicate, fix string) *event.Cause {
	return p.Locate(event.About(id.Object(), name, predicate, fix))
}

// Cause returns a cause that lies in an object.
func (p *Planner) Cause(name string, id manifest.ID, message, fix string) *event.Cause {
	return p.Locate(&event.Cause{ID: name, Object: new(id.Object()), Message: message, Fix: fix})
}

// Locate gives a cause the file and line of its object, if that is declared, and returns it.
func (p *Planner) Locate(cause *event.Cause) *event.Cause {
	if o := cause.Object; o != nil && cause.File == "" {
		id := manifest.IDFrom(*o)
		if cause.Object = new(p.Object(id)); p.byID[id] != nil {
			cause.File, cause.Line = cause.Object.File, cause.Object.Line
		}
	}
	return cause
}

// AtField points a cause at the line of one field of an item, and returns it.
func AtField(cause *event.Cause, item *Item, path string) *event.Cause {
	origin := item.Locate(path)
	cause.File, cause.Line = origin.File, origin.Line
	return cause
}

func few(ids []manifest.ID) []string { return event.Few(ids, fewNames) }
