stage: staging
features: {gift_cards: true, reviews: true}
order_retention_days: 1
