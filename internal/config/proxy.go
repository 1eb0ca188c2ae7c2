package config

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/goccy/go-yaml/ast"
)

// Proxy is a reverse proxy that signs people in and names them. docs/operate/access.md describes it.
type Proxy struct {
	// From lists the addresses that it connects from.
	From []Network `yaml:"from"`
	// Secret, if set, must come with each of its requests.
	Secret       Secret `yaml:"secret"`
	UserHeader   string `yaml:"user_header"`
	GroupsHeader string `yaml:"groups_header"`
	// Each of these lists users, groups as group:NAME, or "*" for everyone whom the proxy names.
	Read    []string `yaml:"read"`
	Operate []string `yaml:"operate"`
	Erase   []string `yaml:"erase"`
	// Steward has such a list for each type.
	Steward map[string][]string `yaml:"steward"`
}

// GroupPrefix marks a group in a proxy's lists.
const GroupPrefix = "group:"

func (p *Proxy) validate() error {
	everyone := slices.Concat(p.Read, p.Operate, p.Erase)
	for _, stewards := range p.Steward {
		everyone = append(everyone, stewards...)
	}
	isGroup := func(name string) bool { return strings.HasPrefix(name, GroupPrefix) }
	isAll := func(n Network) bool { return n.Bits() == 0 }
	switch {
	case len(p.From) == 0 || p.UserHeader == "":
		return errors.New("needs from and user_header")
	case p.Secret == "" && slices.ContainsFunc(p.From, isAll):
		return errors.New("from has every address, so anyone could name any user; narrow it, or add a secret")
	case len(everyone) == 0:
		return errors.New("lets nobody in; list users under read, operate, erase or steward")
	case p.GroupsHeader == "" && slices.ContainsFunc(everyone, isGroup):
		return errors.New("names a group, and so needs groups_header")
	}
	return nil
}

// ProxySecret returns the proxy's secret, or "" if there is none.
func (h *HTTP) ProxySecret() (string, error) {
	if h.Proxy == nil || h.Proxy.Secret == "" {
		return "", nil
	}
	secret, err := h.Proxy.Secret.Reveal()
	if err != nil {
		return "", fmt.Errorf("http.proxy.secret: %w", err)
	}
	if len(secret) < ShortestToken {
		return "", fmt.Errorf("http.proxy.secret must have %d characters or more", ShortestToken)
	}
	return secret, nil
}

// Network is written as an address, or like 10.0.0.0/8.
type Network struct{ netip.Prefix }

// UnmarshalYAML implements yaml.NodeUnmarshaler.
func (n *Network) UnmarshalYAML(node ast.Node) (err error) {
	if address, err := netip.ParseAddr(typed(node)); err == nil {
		n.Prefix = netip.PrefixFrom(address, address.BitLen())
		return nil
	}
	if n.Prefix, err = netip.ParsePrefix(typed(node)); err != nil {
		return faultAt(node, "%s is neither an address nor a network such as 10.0.0.0/8", quoted(node))
	}
	return nil
}
