package kafka

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/crosswalk/crosswalk/internal/format"
	"github.com/crosswalk/crosswalk/internal/intake"
)

func (in *reader) delivery(topic topicID, r *kgo.Record) intake.Delivery {
	headers := headersOf(r)
	return intake.Delivery{
		ID: nameOf(topic, r), Mapping: in.kafka.Mapping,
		Headers: headers, Body: r.Value, Tombstone: r.Value == nil,
	}
}

// nameOf is the same for a redelivery. The offset alone would not do: it comes again in a topic that is made anew,
// and in a log that has lost its end. Stored names depend on this, so it must never change.
func nameOf(topic topicID, r *kgo.Record) string {
	h := sha256.New()
	_, _ = fmt.Fprintf(h, "%x %d %x ", topic, r.Timestamp.UnixMilli(), r.Key) // A hash cannot fail.
	h.Write(r.Value)
	return fmt.Sprintf("%s:%d:%d:%x", r.Topic, r.Partition, r.Offset, h.Sum(nil)[:6])
}

// headersOf returns the record's headers, and its key and place under names that no producer can set.
func headersOf(r *kgo.Record) map[string]string {
	headers := map[string]string{
		"kafka-topic": r.Topic, "kafka-partition": strconv.Itoa(int(r.Partition)),
		"kafka-offset": strconv.FormatInt(r.Offset, 10), "kafka-timestamp": r.Timestamp.UTC().Format(time.RFC3339Nano),
	}
	set := func(name string, value []byte) {
		if isText(string(value)) {
			headers[name] = string(value)
		} else {
			headers[name+"-base64"] = base64.StdEncoding.EncodeToString(value)
		}
	}
	for _, h := range r.Headers {
		if name := strings.ToLower(h.Key); isText(h.Key) && !strings.HasPrefix(name, "kafka-") {
			set(name, h.Value)
		}
	}
	if r.Key != nil {
		set("kafka-key", format.WithoutRegistryPrefix(r.Key))
	}
	if r.Value == nil {
		headers["kafka-tombstone"] = "true"
	}
	return headers
}

func isText(s string) bool { return utf8.ValidString(s) && !strings.Contains(s, "\x00") }
