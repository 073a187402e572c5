package kube

import (
	"regexp"
	"strings"
)

// A Call says how far the API server's call to a webhook got before it failed.
type Call int

// The ways in which a call fails.
const (
	// NotReached means that nothing shows that the webhook's handler ran. Other errors have it too.
	NotReached Call = iota
	// HungUp means that the other side closed the connection. A handler that panics does that, and so
	// does a proxy without a backend, before any TLS handshake. The API server has the same words for both.
	HungUp
	// Replied means that the handler sent something of no use, such as a 500 or a review with another UID.
	Replied
)

var (
	// callFailure takes the reason from the error of an admission or a conversion webhook.
	callFailure = regexp.MustCompile(`(?s)(?:failed calling (?:admission )?webhook "[^"]+": (?:failed to call webhook: )?|conversion webhook for .*?Kind=\w+ (?:failed[:,]? )?)(.*)`)
	// transportFailure takes the address and the reason from the error of a request that got no response.
	transportFailure = regexp.MustCompile(`(?s)^Post "([^"]*)": (.*)`)
	// abortedStream is what a panic looks like over HTTP/2, which starts after the TLS handshake.
	abortedStream = regexp.MustCompile(`^stream error: .*INTERNAL_ERROR`)
	closed        = regexp.MustCompile(`^(?:unexpected )?EOF$|^read \S+ \S+ read: connection reset by peer$`)
	// beforeHandler matches the failures in the API server itself, and the responses of what stands in
	// front of a handler: a router (404, 405), authentication (401, 403) or a gateway (429, 502, 503, 504).
	beforeHandler = regexp.MustCompile(`^(?:` + strings.Join([]string{
		`could not (?:get REST client|create admission objects)`, `unable to load root certificates`, `Webhook SideEffects is nil`,
		`no supported conversion review versions`, `client rate limiter`, `.*(?:context (?:deadline exceeded|canceled)|while reading body\))$`,
		`the server could not find the requested resource`, `the server does not allow this method`,
		`the server has asked for the client to provide credentials`, `Unauthorized`, `[Ff]orbidden\b`, `.* is forbidden: User `,
		`the server has received too many requests`, `an error on the server \(".*(?:Bad Gateway|upstream connect error)`,
		`the server is currently unable to handle the request`, `service unavailable`, `error trying to reach service`,
		`the server was unable to return a response in the time allotted`, `Timeout: `,
	}, "|") + `)`)
	// badPatch matches the errors of a mutating webhook's patch that does not apply, or that
	// leaves an object which cannot be decoded. They do not name the webhook.
	badPatch = regexp.MustCompile(`^Internal error occurred: (?:(?:add|remove|replace|move|copy|test) operation |error in (?:add|remove|replace|move|copy|test) |` +
		`testing value .* failed|Unexpected kind: |json: cannot unmarshal |v\d\w*\.[A-Z]\w+\.|Object 'Kind' is missing)`)
)

// callOf reads the error of a webhook call. It also returns the URL that was called, if the error has it.
func callOf(message string) (_ Call, url string) {
	failure := callFailure.FindStringSubmatch(message)
	if failure == nil {
		return NotReached, ""
	}
	switch transport := transportFailure.FindStringSubmatch(failure[1]); {
	case transport == nil && beforeHandler.MatchString(failure[1]):
		return NotReached, ""
	case transport == nil:
		return Replied, ""
	case abortedStream.MatchString(transport[2]):
		return Replied, transport[1]
	case closed.MatchString(transport[2]):
		return HungUp, transport[1]
	default:
		return NotReached, transport[1]
	}
}

// Unreached reports whether the error is that of an admission or conversion webhook whose handler was not reached.
func (f Fault) Unreached() bool {
	return (f.Class == WebhookDown || f.Class == ConversionDown) && f.Call == NotReached
}

// PathNotFound reports whether an admission webhook's server has responded with a 404.
func (f Fault) PathNotFound() bool {
	return f.Class == WebhookDown && strings.HasSuffix(f.Message, "the server could not find the requested resource")
}
