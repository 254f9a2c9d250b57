# The entries of a NACHA (ACH) file of class PPD, CCD, WEB or TEL. A line's first character says what it is.
layouts:
  nacha:
    charset: ascii
    length: 94
    # Many banks leave out the spaces at the end of a line. An entry ends in its trace number.
    trimmed: true
    never_trimmed: "6"
    header: "1"
    records: "6"
    # Addenda, batch controls, and the lines of nines that may fill the last block.
    skip: ["7", "8", "9999999999"]
    batch:
      lines: "5"
      fields:
        # Other classes, such as IAT and CTX, have the account or the name in another place.
        - {name: entry_class, start: 51, length: 3, one_of: [PPD, CCD, WEB, TEL]}
        - {name: effective_date, start: 70, length: 6}
    fields:
      # Amounts have no sign. This code tells a credit (22, 32) from a debit (27, 37).
      - {name: transaction_code, start: 2, length: 2}
      - {name: receiving_bank, start: 4, length: 8}
      - {name: check_digit, start: 12, length: 1}
      - {name: account, start: 13, length: 17}
      - {name: amount, start: 30, length: 10, decimals: 2}
      - {name: identification, start: 40, length: 15}
      - {name: name, start: 55, length: 22}
      - {name: trace_number, start: 80, length: 15}
    trailer:
      lines: "9"
      counts:
        # Each batch has one header and one control line.
        - {start: 2, length: 6, lines: "5"}
        - {start: 2, length: 6, lines: "8"}
        - {start: 14, length: 8, lines: ["6", "7"]}
      sums:
        # The entry hash, then the debits, then the credits.
        - {start: 22, length: 10, field: receiving_bank, wraps: true}
        - {start: 32, length: 12, field: amount, lines: ["6?5", "6?6", "6?7", "6?8", "6?9"]}
        - {start: 44, length: 12, field: amount, lines: ["6?0", "6?1", "6?2", "6?3", "6?4"]}
