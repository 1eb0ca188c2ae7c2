package caller

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/crosswalk/crosswalk/internal/format/jq"
)

// Query writes an object as a URL's query. Nulls are left out, and a list repeats its name.
func Query(v jq.Value) (string, error) {
	values := url.Values{}
	err := eachMember(v, func(name string, member jq.Value) error {
		for _, entry := range jq.List(member) {
			if entry != nil {
				values.Add(name, plain(entry))
			}
		}
		return nil
	})
	return strings.ReplaceAll(values.Encode(), "+", "%20"), err
}

// Form writes an object as a form, with names such as address[city] and lines[0]. Null is an empty value, which clears.
func Form(v jq.Value) (string, error) {
	values := url.Values{}
	var add func(name string, v jq.Value)
	add = func(name string, v jq.Value) {
		members, isObject := v.(map[string]jq.Value)
		entries, isList := v.([]jq.Value)
		for key, member := range members {
			add(name+"["+key+"]", member)
		}
		for i, entry := range entries {
			add(name+"["+strconv.Itoa(i)+"]", entry)
		}
		if !isObject && !isList {
			values.Set(name, plain(v))
		} else if isList && len(entries) == 0 {
			values.Set(name, "")
		}
	}
	err := eachMember(v, func(name string, member jq.Value) error { add(name, member); return nil })
	return values.Encode(), err
}

// Header makes headers of an object. Nulls are left out.
func Header(v jq.Value) (http.Header, error) {
	header := http.Header{}
	return header, eachMember(v, func(name string, member jq.Value) error {
		if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(plain(member)) {
			return fmt.Errorf("gives %q a value or a name that no header can have", name)
		}
		if member != nil {
			header.Set(name, plain(member))
		}
		return nil
	})
}

func eachMember(v jq.Value, fn func(name string, member jq.Value) error) error {
	members, ok := v.(map[string]jq.Value)
	if !ok && v != nil {
		return errors.New("must yield an object")
	}
	for name, member := range members {
		if err := fn(name, member); err != nil {
			return err
		}
	}
	return nil
}

// plain returns a text as it is, nothing for null, and any other value as JSON.
func plain(v jq.Value) string {
	if s, ok := v.(string); ok || v == nil {
		return s
	}
	raw, _ := jq.Encode(v, LongestReply) // One that is cut off is refused by its receiver.
	return string(raw)
}
