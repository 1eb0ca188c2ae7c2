package hook_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/crosswalk/crosswalk/internal/intake/hook"
)

// These are the examples that the vendors publish, in their manuals or with their libraries.
var (
	slack = request{
		`scheme: slack, secrets: ["8f742231b10e8888abcd99yyyzzz85a5"]`,
		"X-Slack-Request-Timestamp: 1531420618\nX-Slack-Signature: v0=a2114d57b48eac39b9ad189dd8316235a7b4a8d21a10bd27519666489c69b503",
		"token=xyzz0WbapA4vBCDEFasx0q6G&team_id=T1DC2JH3J&team_domain=testteamnow&channel_id=G8PSS9T3V&channel_name=foobar" +
			"&user_id=U2CERLKJA&user_name=roadrunner&command=%2Fwebhook-collect&text=&response_url=https%3A%2F%2Fhooks.slack.com" +
			"%2Fcommands%2FT1DC2JH3J%2F397700885554%2F96rGlfmibIGlgcZRskXaIFfN&trigger_id=398738663015.47445629121.803a0bc887a14d10d2c447fce8b6703c",
	}
	hubspotV1 = request{
		`scheme: hubspot_v1, secrets: ["yyyyyyyy-yyyy-yyyy-yyyy-yyyyyyyyyyyy"]`,
		"X-HubSpot-Signature: 232db2615f3d666fe21a8ec971ac7b5402d33b9a925784df3ca654d05f4817de",
		`[{"eventId":1,"subscriptionId":12345,"portalId":62515,"occurredAt":1564113600000,"subscriptionType":"contact.creation",` +
			`"attemptNumber":0,"objectId":123,"changeSource":"CRM","changeFlag":"NEW","appId":54321}]`,
	}
	hubspotV2 = request{
		`scheme: hmac, header: X-HubSpot-Signature, encoding: hex, signed: "{secret}{method}{url}{body}", ` +
			`secrets: ["yyyyyyyy-yyyy-yyyy-yyyy-yyyyyyyyyyyy"]`,
		":url: https://www.example.com/webhook_uri\nX-HubSpot-Signature: 9569219f8ba981ffa6f6f16aa0f48637d35d728c7e4d93d0d52efaa512af7900",
		`{"example_field":"example_value"}`,
	}
	hubspot = request{
		`scheme: hubspot, secrets: ["cfc68c0b-4b4e-4ef8-b764-95350e4ea479"]`,
		":url: https://webhook.site/335453f5-94b3-49d9-b684-a55354d4b8df\nX-HubSpot-Request-Timestamp: 1752613922216\n" +
			"X-HubSpot-Signature-v3: gbj1XPRvUt0noT7i7fXfTzOD4sLzQmf0VT28ZYq0EYg=",
		`[{"eventId":531833541,"subscriptionId":3923621,"portalId":48807704,"appId":16111050,"occurredAt":1752613920733,` +
			`"subscriptionType":"contact.creation","attemptNumber":0,"objectId":138017612137,"changeFlag":"CREATED",` +
			`"changeSource":"CRM_UI","sourceId":"userId:76023669"}]`,
	}
	twilio = request{
		`scheme: twilio, secrets: ["12345"]`,
		":url: https://mycompany.com/myapp.php?foo=1&bar=2\nX-Twilio-Signature: RSOYDt4T1cUTdK1PDd93/VVr8B8=",
		"CallSid=CA1234567890ABCDE&Digits=1234&From=%2B14158675309&To=%2B18005551212&Caller=%2B14158675309",
	}

	slackAt, hubspotAt = time.Unix(1531420618, 0), time.UnixMilli(1752613922216)
)

func TestVendorsExamplesPassAsPresetsAndAsDescribed(t *testing.T) {
	for _, c := range []struct {
		request
		at        time.Time
		described string
	}{
		{slack, slackAt, `header: X-Slack-Signature, prefix: v0=, encoding: hex, signed: "v0:{time}:{body}", time_header: X-Slack-Request-Timestamp`},
		{hubspotV1, signedAt, `header: X-HubSpot-Signature, encoding: hex, signed: "{secret}{body}"`},
		{hubspot, hubspotAt, `header: X-HubSpot-Signature-v3, encoding: base64, signed: "{method}{url}{body}{time}", ` +
			`time_header: X-HubSpot-Request-Timestamp`},
		{twilio, signedAt, `header: X-Twilio-Signature, encoding: base64, algorithm: sha1, signed: "{url}{form}"`},
		{stripe, signedAt, `header: Stripe-Signature, prefix: v1=, encoding: hex, signed: "{time}.{body}", ` +
			`time_header: Stripe-Signature, time_prefix: t=`},
		{standard.with("webhook-", "svix-"), signedAt, `header: svix-signature, prefix: "v1,", encoding: base64, key: base64, ` +
			`signed: "{header.svix-id}.{time}.{body}", time_header: svix-timestamp`},
	} {
		preset, _, _ := strings.Cut(c.verify, ",")
		for _, r := range []request{c.request, c.with(preset, "scheme: hmac, "+c.described)} {
			require.NoError(t, r.check(t, c.at), r.verify)
			require.ErrorIs(t, request{r.verify, r.headers, r.body + "1"}.check(t, c.at), hook.ErrUnverified, r.verify)
			require.ErrorIs(t, r.with(`"]`, `BBBB"]`).check(t, c.at), hook.ErrUnverified, r.verify)
			if strings.Contains(c.described, "{time}") {
				require.ErrorContains(t, r.check(t, c.at.Add(6*time.Minute)), "time stamp", r.verify)
			}
		}
	}
	require.NoError(t, hubspotV2.check(t, signedAt))
}

func TestASignedAddressIsTheOneThatTheSenderCalled(t *testing.T) {
	proxied := twilio.with("https://mycompany.com/myapp.php", "http://127.0.0.1:8481/v1/hooks/h")
	require.ErrorContains(t, proxied.check(t, signedAt), `the address "https://127.0.0.1:8481/v1/hooks/h"; if the sender calls another, set verify.url`)
	require.NoError(t, proxied.with("scheme:", `url: "https://mycompany.com/myapp.php", scheme:`).check(t, signedAt))
	require.NoError(t, twilio.with(":url: https://mycompany.com", "X-Forwarded-Host: mycompany.com\n:url: http://worker").check(t, signedAt))
	require.ErrorIs(t, twilio.with("foo=1", "foo=2").check(t, signedAt), hook.ErrUnverified)
}

func TestATokenMustBeRightWhereverItStands(t *testing.T) {
	const graph, inHeader = `scheme: microsoft_graph, secrets: [hush]`, `scheme: token, header: X-Token, prefix: "Key ", secrets: [hush]`
	for r, right := range map[request]bool{
		{graph, "A: 1", `{"value":[{"clientState":"hush"},{"clientState":"hush"}]}`}:  true,
		{graph, "A: 1", `{"value":[{"clientState":"hush"},{"clientState":"other"}]}`}: false,
		{graph, "A: 1", `{"value":[{"clientState":null}]}`}:                           false,
		{graph, "A: 1", `{"value":["clientState","hush"]}`}:                           false,
		{graph, "A: 1", `{"value":[]}`}:                                               false,
		{graph, "A: 1", `{"clientState":"hush"` + strings.Repeat(" ", 1<<20) + `}`}:   false,
		{graph, "A: 1", `id=1&clientState=hush`}:                                      true,
		{inHeader, "X-Token: Key hush", ""}:                                           true,
		{inHeader, "X-Token: hush", ""}:                                               false,
	} {
		require.Equal(t, right, r.check(t, signedAt) == nil, "%.200v", r)
	}
}
