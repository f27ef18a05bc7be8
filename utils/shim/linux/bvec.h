/* SPDX-License-Identifier: GPL-2.0 */
struct bio_vec;
