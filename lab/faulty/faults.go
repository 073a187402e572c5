package faulty

import (
	"context"
	"encoding/json"
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"strconv"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// A Fault is one way to fail.
type Fault string

// The faults.
const (
	// Throttled is a 429 with a Retry-After of one second.
	Throttled Fault = "429"
	// Internal is the API server's 500, and Unavailable a load balancer's 503.
	Internal    Fault = "500"
	Unavailable Fault = "503"
	// Dropped closes the connection, with all that is under way on it.
	Dropped Fault = "dropped connection"
	// LostReply lets a write land, and then breaks off or reports a failure.
	LostReply Fault = "lost reply"
	// CutReply breaks off in the middle of a read's reply, or soon after a watch has opened.
	CutReply Fault = "cut reply"
	// WatchGone is a 410 for a watch, as its status or as an event.
	WatchGone Fault = "410 on a watch"
	// WatchHangs never answers a watch, and WatchSilent opens it and sends nothing, as a proxy that buffers does.
	WatchHangs  Fault = "watch that hangs"
	WatchSilent Fault = "silent watch"
	// ShortPage returns fewer objects than a list allows, so that it has later pages.
	ShortPage Fault = "short page"
	// PageGone is a 410 for a later page, with or without a token to go on.
	PageGone Fault = "410 on a page"
	// Stale repeats what the same read was answered with a moment ago.
	Stale Fault = "stale read"
	// TokenExpired replaces the token, and refuses the old one from then on.
	TokenExpired Fault = "expired token"
)

// Rates are the chances that a fault strikes a request which it can strike.
type Rates map[Fault]float64

// BadDay fails about one request in seven.
func BadDay() Rates {
	return Rates{
		Throttled: 0.01, Internal: 0.03, Unavailable: 0.03, Dropped: 0.01, LostReply: 0.1, CutReply: 0.03,
		WatchGone: 0.3, ShortPage: 0.5, PageGone: 0.3, Stale: 0.1, TokenExpired: 0.005,
	}
}

func (p *Proxy) serve(w http.ResponseWriter, r *http.Request) {
	if !p.tokens.accepts(r) {
		refuse(w, apierrors.NewUnauthorized("Unauthorized"))
		return
	}
	switch p.draw(Throttled, Internal, Unavailable, Dropped, TokenExpired) {
	case Throttled:
		w.Header().Set("Retry-After", "1")
		http.Error(w, "Too many requests, please try again later.", http.StatusTooManyRequests)
	case Internal:
		refuse(w, apierrors.NewInternalError(errors.New("etcdserver: leader changed")))
	case Unavailable:
		http.Error(w, "no healthy upstream", http.StatusServiceUnavailable)
	case Dropped:
		_ = r.Context().Value(connKey{}).(net.Conn).Close()
	case TokenExpired:
		if err := p.tokens.rotate(); err != nil {
			refuse(w, apierrors.NewInternalError(err))
			return
		}
		refuse(w, apierrors.NewUnauthorized("Unauthorized"))
	default:
		p.pass(w, r)
	}
}

func (p *Proxy) pass(w http.ResponseWriter, r *http.Request) {
	switch {
	case r.URL.Query().Has("watch"):
		p.watch(w, r)
	case r.Method == http.MethodGet:
		p.read(w, r)
	case p.draw(LostReply) == "":
		p.upstream.ServeHTTP(w, r)
	default:
		p.upstream.ServeHTTP(httptest.NewRecorder(), r)
		if p.intN(2) == 0 {
			panic(http.ErrAbortHandler)
		}
		refuse(w, apierrors.NewInternalError(errors.New("etcdserver: request timed out")))
	}
}

func (p *Proxy) watch(w http.ResponseWriter, r *http.Request) {
	gone := apierrors.NewResourceExpired("too old resource version")
	switch fault := p.draw(WatchGone, CutReply, WatchHangs, WatchSilent); {
	case fault == "":
		p.upstream.ServeHTTP(w, r)
	case fault == WatchHangs:
		<-r.Context().Done()
	case fault == WatchSilent:
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	case fault == WatchGone && p.intN(2) == 0:
		refuse(w, gone)
	case fault == WatchGone:
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(map[string]any{"type": "ERROR", "object": statusOf(gone)})
	default:
		ctx, cancel := context.WithTimeout(r.Context(), time.Duration(p.intN(1000))*time.Millisecond)
		defer cancel()
		p.upstream.ServeHTTP(w, r.WithContext(ctx))
	}
}

func (p *Proxy) read(w http.ResponseWriter, r *http.Request) {
	query, key := r.URL.Query(), r.URL.String()+r.Header.Get("Accept")
	if query.Has("continue") && p.draw(PageGone) != "" {
		gone := apierrors.NewResourceExpired("The provided continue parameter is too old to display a consistent list result.")
		if p.intN(2) == 0 {
			gone.ErrStatus.Continue = query.Get("continue")
		}
		refuse(w, gone)
		return
	}
	if earlier := p.recall(key); earlier != nil && p.draw(Stale) != "" {
		earlier.send(w, earlier.Body.Len())
		return
	}
	if limit, _ := strconv.Atoi(query.Get("limit")); limit > 1 && p.draw(ShortPage) != "" {
		query.Set("limit", "1")
		r.URL.RawQuery = query.Encode()
	}
	answer := p.fetch(key, r)
	if p.draw(CutReply) != "" {
		answer.send(w, answer.Body.Len()/2)
		_ = http.NewResponseController(w).Flush()
		panic(http.ErrAbortHandler)
	}
	answer.send(w, answer.Body.Len())
}

func statusOf(err *apierrors.StatusError) metav1.Status {
	status := err.Status()
	status.APIVersion, status.Kind = "v1", "Status"
	return status
}

func refuse(w http.ResponseWriter, err *apierrors.StatusError) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(int(err.ErrStatus.Code))
	_ = json.NewEncoder(w).Encode(statusOf(err))
}
