package format

import (
	"bufio"
	"bytes"
	"errors"
	"io"

	"github.com/crosswalk/crosswalk/internal/text"
)

// registryPrefix is the length of what a schema registry's serializer puts first: a zero byte, and the schema's id.
const registryPrefix = 5

// WithoutRegistryPrefix returns a Kafka record's key or value without that, if JSON follows it.
func WithoutRegistryPrefix(value []byte) []byte {
	if len(value) > registryPrefix && value[0] == 0 && bytes.ContainsAny(value[registryPrefix:][:1], `{["`) {
		return value[registryPrefix:]
	}
	return value
}

// OpenJSON returns an input's text, and refuses by name what is often sent in its place.
func OpenJSON(r io.Reader) (io.Reader, error) {
	in := bufio.NewReader(r)
	start, _ := in.Peek(200) // The reader meets any error again.
	switch rest := WithoutRegistryPrefix(start); {
	case len(rest) < len(start):
		_, _ = in.Discard(registryPrefix) // They have been read.
	case len(start) > registryPrefix && start[0] == 0 && start[1] == 0:
		return nil, errors.New("this has a schema registry's prefix, and no JSON after it; Avro and Protobuf are not read")
	case formStart.Match(bytes.TrimSpace(start)):
		return nil, errors.New("this is a form, and not JSON; it needs a mapping with format: form")
	}
	return text.Decode(in), nil
}
