# The fault suite's configuration. The suite fills in the addresses of the three targets and of the source.
backfill_above: 100
systems: {ERP: {}, CRM: {}, SHOP: {}, SURGE: {backfill_above: 10}, MAKER: {backfill_above: 10}, REGISTER: {backfill_above: 10}}

types:
  hung: {timeout: 200ms, retry_delay: 100ms, max_retry_delay: 1s, max_attempts: 1000}
  product: {choose: {fields: {name: [ERP, CRM]}}}
  supplier: {choose: {fields: {name: [ERP, CRM]}}}
  invoice: {choose: {}}
  lead: {choose: {}}
  account: {choose: {}}
  tariff: {choose: {fields: {name: [SHOP]}}}
  dealer: {table: {name: dealers, match: [vat], columns: {vat: vat, name: name, phone: phone}}}
  member:
    choose: {}
    alike: {fields: {name: person, born: date, street: street, email: email}, join: true}

http:
  tokens:
    suite: {token: suite-0123456789abcdef, sources: ["*"], operate: true, erase: true}
  hooks:
    till: {mapping: till, verify: {scheme: github, secrets: the-hook-secret}}
    sales: {mapping: sales, verify: {scheme: github, secrets: the-hook-secret}}

    echo: {mapping: echo, verify: {scheme: github, secrets: the-hook-secret}}
mappings:
  echo: {format: json, source: ECHO, jq: '(.result // .) | {Type: "lead", Id: {ECHO: .id}, Data: {name}}'}
  ledger: {format: json, source: LEDGER, type: entry, ids: {LEDGER: id}, data: {amount: amount}}
  limits: {format: csv, source: BANK, type: account, ids: {BANK: id}, data: {limit: limit, owner: owner}}
  till:
    format: json
    source: TILL
    jq: '{Type: "receipt", Id: {TILL: .receipt}, Data: {(.line): 1}}'
  sales:
    format: json
    source: SALES
    jq: '{Type: .type, Id: {SALES: .id}, Data: {announced: true}}'
  stock: {format: csv, source: STORE, type: article, ids: {STORE: id}, data: {count: count}}
  misspelt:
    format: json
    source: DESK
    jq: '{Type: "ticket", Id: {DESK: .id}, Data: {title: (.titel // "none")}}'
  mended:
    format: json
    source: DESK
    jq: '{Type: "ticket", Id: {DESK: .id}, Data: {title}}'

feed:
  targets:
    FAR: {types: [told], url: %q}
    SALES:
      types: [company, contact]
      url: %q
      timeout: 5s
      api:
        company:
          body: '{name: .Data.name, external_id: .local_id}'
          create: {request: POST /companies, id: .result.id}
          update: {request: "PATCH /companies/{id}"}
          find: {request: "GET /companies?external_id={local_id}", id: ".results[0].id"}
        contact:
          body: '{name: .Data.name, company_id: .Refs.company, external_id: .local_id}'
          create: {request: POST /contacts, id: .result.id, idempotent: true}
          update: {request: "PATCH /contacts/{id}"}
    ECHO:
      types: [lead]
      url: %q
      timeout: 5s
      mapping: echo
      api:
        lead:
          body: '{name: .Data.name, external_id: .local_id}'
          create: {request: POST /contacts, id: .result.id}
          update: {request: "PATCH /contacts/{id}"}
          get: {request: "GET /contacts/{id}"}
          find: {request: "GET /contacts?external_id={local_id}", id: ".results[0].id"}
sources:
  ledger: {mapping: ledger, every: 24h, http: {url: %q, path: /entries}}
