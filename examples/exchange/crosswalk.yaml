# A shop, a payment provider, a support desk's database and an ERP fill the tables of tables.sql.
# The customers are kept in step with a CRM.

types:
  customer:
    # The ERP has the legal name. For every other field, the newest value stands.
    choose:
      fields: {name: [ERP, SHOPIFY, CRM]}
      deleted_by: [ERP]
    # A customer under a second email address is put before a person, and is kept from the CRM until then.
    alike:
      fields: {name: organization, city: place, phone: phone, email: email}
    table:
      name: customers
      # No system knows another's customer ids. They meet by email address, and are known by their ids from then on.
      match: [email]
      match_ignore_case: [email]
      columns:
        email: email
        name: name
        city: city
        phone: phone
        support_plan: support_plan
        vat_id: vat_id
        credit_limit: credit_limit
        customer_since: customer_since
  order:
    table:
      name: orders
      columns:
        customer_id: {ref: customer}
        number: number
        placed_at: placed_at
        currency: currency
        total: total
        paid: paid
      children:
        - name: order_lines
          parent: order_id
          rows: lines
          key: [line_id]
          columns: {line_id: id, sku: sku, quantity: quantity, price: price}

http:
  hooks:
    shop:
      mapping: shopify
      verify: {scheme: shopify, secrets: ["${SHOP_SECRET}"]}
    payments:
      mapping: stripe
      verify: {scheme: stripe, secrets: ["${PAYMENTS_SECRET}"]}
    crm:
      mapping: crm
      verify: {scheme: basic, secrets: ["${CRM_LOGIN}"]}

feed:
  targets:
    CRM:
      types: [customer]
      url: ${CRM_URL}
      rate: 10/s
      mapping: crm
      api:
        customer:
          body: '{name: .Data.name, email: .Data.email, phone: .Data.phone, external_id: .local_id}'
          create: {request: POST /accounts, id: .id}
          update: {request: "PATCH /accounts/{id}"}
          delete: {request: "DELETE /accounts/{id}"}
          get: {request: "GET /accounts/{id}"}
          list: {request: GET /accounts}
          find: {request: "GET /accounts?email={Data.email}", id: ".[].id"}

sources:
  debtors:
    mapping: erp-database
    every: 10s
    sql: {url: "${CROSSWALK_DATABASE_URL}", query: "select * from erp.debtors where changed >= :since"}
    watermark: .changed
  # A webhook that the CRM could not deliver is made up for here.
  accounts:
    mapping: crm
    every: 5m
    http: {url: "${CRM_URL}", path: /accounts, query: '{updated_since: $since}'}
    watermark: .updated_at

# With Kafka, take the marks off these lines.
#kafka:
#  support:
#    brokers: ${KAFKA_BROKERS}
#    topics: [support.public.accounts]
#    group: crosswalk-exchange
#    mapping: debezium

mappings:
  # One webhook gives a customer and an order. Time keeps a late one from undoing a newer one.
  shopify:
    format: json
    source: SHOPIFY
    message_id: $headers["x-shopify-webhook-id"]
    jq: |
      select($headers["x-shopify-topic"] | IN("orders/create", "orders/updated"))
      | (.customer | values
          | {Type: "customer", Id: {SHOPIFY: .id}, Time: .updated_at,
             Data: {email: (.email | lower), name: .default_address.company, city: .default_address.city}}),
        {Type: "order", Id: {SHOPIFY: .id}, Time: .updated_at,
         Refs: {customer: {Id: {SHOPIFY: .customer.id}}},
         Data: {number: .name, placed_at: .created_at, currency, total: .total_price,
                lines: [.line_items[] | {id, sku, quantity: .current_quantity, price}]}}

  # The checkout puts the order's id in the payment's metadata. An update waits for its order, and creates none.
  stripe:
    format: json
    source: STRIPE
    message_id: .id
    jq: |
      select(.type == "payment_intent.succeeded")
      | (.created | time) as $time
      | .data.object
      | {Type: "order", Operation: "update", Id: {STRIPE: .id, SHOPIFY: .metadata.order_id}, Time: $time,
         Data: {paid: (.amount_received | scale(-2))}}  # Euros have two decimals; yen would have none.

  # A closed support account ends the plan. The customer and its orders stay.
  debezium:
    format: debezium
    source: SUPPORT
    message_id: '"\($headers["debezium-source"] | fromjson.lsn):\($headers["debezium-op"]):\(.id)"'
    jq: |
      {Type: "customer", Id: {SUPPORT: .id}, Version: ($headers["debezium-source"] | fromjson.lsn)}
      + if $headers["debezium-op"] == "d"
        then {Operation: "update", Data: {support_plan: null}}
        else {Data: {email: (.email | lower), phone: (.phone | phone("DE")), support_plan: .plan}}
        end

  # The CRM tells of every write, ours included.
  crm:
    format: json
    source: CRM
    jq: |
      {Type: "customer", Id: {CRM: .id}, Time: .updated_at}
      + if .deleted then {Operation: "delete"} else {Data: {name, email: (.email | lower), phone}} end

  erp:
    format: xlsx
    sheet: Customers
    source: ERP
    jq: |
      {Type: "customer", Id: {ERP: ."Customer no."},
       Data: {email: (.Email | lower), name: .Name, vat_id: ."VAT ID",
              credit_limit: (."Credit limit" | number), customer_since: (."Customer since" | date)}}

  erp-database:
    format: json
    source: ERP
    jq: '{Type: "customer", Id: {ERP: .number}, Data: {name, email: (.email | lower), credit_limit}}'
