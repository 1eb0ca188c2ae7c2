//go:build !race

package e2e

import (
	"net"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

// proxy passes TCP on to a server of the test's, and breaks it on request.
type proxy struct {
	address string
	// flow is held for writing during a stall.
	flow sync.RWMutex

	mu    sync.Mutex
	links map[*link]bool
}

type link struct {
	ends [2]net.Conn
	// stranded links swallow what they get and pass on no close, as when a machine has gone without a word.
	stranded bool
}

func newProxy(t *testing.T, target string) *proxy {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	p := &proxy{address: listener.Addr().String(), links: map[*link]bool{}}
	t.Cleanup(func() {
		_ = listener.Close()
		p.each(func(l *link) { l.stranded = false })
		p.cut()
	})
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			server, err := new(net.Dialer).DialContext(t.Context(), "tcp", target)
			if err != nil {
				_ = client.Close()
				continue
			}
			l := &link{ends: [2]net.Conn{client, server}}
			p.mu.Lock()
			p.links[l] = true
			p.mu.Unlock()
			go p.pass(l, client, server)
			go p.pass(l, server, client)
		}
	}()
	return p
}

func (p *proxy) pass(l *link, from, to net.Conn) {
	for buf := make([]byte, 32<<10); ; {
		n, err := from.Read(buf)
		p.flow.RLock()
		p.mu.Lock()
		stranded := l.stranded
		if err != nil && !stranded {
			p.close(l)
		}
		p.mu.Unlock()
		p.flow.RUnlock()
		if err != nil {
			return
		}
		if !stranded {
			_, _ = to.Write(buf[:n]) // The other direction's read fails too.
		}
	}
}

func (p *proxy) close(l *link) {
	_, _ = l.ends[0].Close(), l.ends[1].Close()
	delete(p.links, l)
}

func (p *proxy) each(fn func(*link)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for l := range p.links {
		fn(l)
	}
}

// cut closes the connections, apart from stranded ones.
func (p *proxy) cut() {
	p.each(func(l *link) {
		if !l.stranded {
			p.close(l)
		}
	})
}

// strand has the present connections go silent for good. New ones work.
func (p *proxy) strand() { p.each(func(l *link) { l.stranded = true }) }

// stall holds all traffic back while fn runs.
func (p *proxy) stall(fn func()) {
	p.flow.Lock()
	defer p.flow.Unlock()
	fn()
}
