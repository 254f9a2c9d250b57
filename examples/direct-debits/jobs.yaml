# Direct debits for the sample bank, which `centercut bank` starts on port 9000.

online_services:
  debit:
    url: http://127.0.0.1:9000/debits

dtos:
  bank.DebitIn:
    type: object
    required: [reference, account, amount]
    properties:
      reference: {type: string}
      account: {type: string}
      amount: {type: number, exclusiveMinimum: 0}

jobs:
  DEBIT:
    name: Monthly direct debits
    online_service: debit
    input_dto: bank.DebitIn
    amount_field: amount
    # No reference is sent twice, whichever file it comes in.
    id_field: reference
    # Each account's debits go one at a time, in file order.
    division: sequential
    sequence_key: account
    threads: 4
    # A debit that finds too little money gets one more try, three seconds after the first round.
    total_rounds: 2
    error_handling: automatic
    reprocess_error_codes: [INSUFFICIENT_FUNDS]
    reprocess_wait_minutes: 0.05
