package console

import (
	"errors"
	"io"
	"mime"
	"net/http"

	"github.com/crosswalk/crosswalk/internal/format/csvfile"
)

// sendCSV streams rows.
func (c *Console) sendCSV(r *request, name string, header []string, rows func(write func(...string) error) error) error {
	r.download(name+".csv", "text/csv; charset=utf-8")
	// Without a byte order mark, Excel takes the file for another character set.
	_, err := io.WriteString(r.w, "\uFEFF")
	out := csvfile.NewWriter(r.w)
	if err := errors.Join(err, out.Write(header...), rows(out.Write), out.Flush()); err != nil {
		// Only a broken connection tells the browser that the file is not whole.
		c.Log.WarnContext(r.Context(), "a download was cut short", "error", err)
		panic(http.ErrAbortHandler)
	}
	return nil
}

// download has the browser save the answer, and never show it.
func (r *request) download(name, contentType string) {
	r.w.Header().Set("Content-Type", contentType)
	r.w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": name}))
}

// asCSV returns the address of the download of a whole list.
func (r *request) asCSV() string {
	return with(address(r.URL.Path, r.without("after")), "format", "csv")
}

func (r *request) wantsCSV() bool { return r.Form.Get("format") == "csv" }
